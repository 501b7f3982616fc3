// The connection to the supervisor. abi.Message lists the messages, and supervisor/channel.py is the other end.
#pragma once
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstddef>
#include <cstring>
#include <string>
#include <string_view>

#include "driver.h"

template <class T> std::string_view bytes_of(const T *items, size_t count = 1) {
    return {(const char *)items, count * sizeof(T)};
}

// Memory that the supervisor maps too, once it has been sent the file.
struct SharedMemory {
    int file = -1;
    void *address = nullptr;

    explicit SharedMemory(size_t size) {
        file = syscall(SYS_memfd_create, "warplens", 1 /* MFD_CLOEXEC */);
        if (file < 0 || ftruncate(file, size)) return;
        void *mapped = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
        if (mapped != MAP_FAILED) address = mapped;
    }
    ~SharedMemory() { close(file); }  // The mapping stays.
};

class Channel {
  public:
    using Words = std::initializer_list<u64>;
    u64 *has_lost_contact = nullptr;
    u64 news = 0;  // how many messages have been sent that could change the plan of a tracked launch

    void connect() {
        sockaddr_un address{};
        address.sun_family = AF_UNIX;
        const char *name = getenv(SOCKET_VARIABLE);
        size_t length = name ? strnlen(name, sizeof address.sun_path - 1) : 0;
        std::copy_n(name, length, address.sun_path + 1);  // A name that starts with a zero byte is in no folder.
        socket_ = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
        if (::connect(socket_, (sockaddr *)&address, offsetof(sockaddr_un, sun_path) + 1 + length)) return give_up();
        // The supervisor has this process call the driver, so it must be the same user's.
        ucred peer{};
        socklen_t size = sizeof peer;
        if (getsockopt(socket_, SOL_SOCKET, SO_PEERCRED, &peer, &size) || peer.uid != getuid()) give_up();
    }

    void close_after_fork() { close(socket_); }

    void send(u32 message, Words words, std::string_view payload = {}, int file = -1) {
        Header header{message, (u32)payload.size(), {}};
        std::copy(words.begin(), words.end(), header.words);
        news += !leaves_plans_alone(header);
        write_all(bytes_of(&header), file);
        write_all(payload, -1);
    }

    // Sends a message, makes the calls that the supervisor wants, and returns its answer. That is empty if it is gone.
    std::string ask(u32 message, Words words, std::string_view payload = {}, int file = -1) {
        send(message, words, payload, file);
        Header header;
        while (read_all(&header, sizeof header)) {
            std::string data(header.bytes, '\0');
            if (!read_all(data.data(), data.size())) break;
            if (header.message == MESSAGE_ANSWER) return data;
            make_call(header, data);
        }
        return {};
    }

  private:
    int socket_ = -1;

    static bool leaves_plans_alone(const Header &header) {
        u32 message = header.message;
        if (message == MESSAGE_STREAM_STEP) return header.words[0] != STREAM_STEP_FREE_STREAM_MADE;
        return message == MESSAGE_STACK || message == MESSAGE_GROUP || message == MESSAGE_PREPARE_TRACKING ||
               message == MESSAGE_RESULT;
    }

    void give_up() {
        socket_ = -1;  // It is not closed, since the program may have closed it and now use the number itself.
        is_supervised = false;
        if (has_lost_contact) *has_lost_contact = 1;
    }

    // Every argument that the supervisor passes is an integer or a pointer, and so travels in the same way.
    void make_call(const Header &header, const std::string &data) {
        std::vector<u64> aligned(data.size() / 8 + 1);
        char *payload = (char *)aligned.data();
        data.copy(payload, data.size());
        u64 mask = header.words[8], name_offset = header.words[9], returned_bytes = header.words[10], a[8];
        for (int k = 0; k < 8; k++) a[k] = header.words[k] + (mask >> k & 1 ? (u64)payload : 0);
        DriverFunction<CUresult (*)(u64, u64, u64, u64, u64, u64, u64, u64)> function{
            driver_symbol(payload + name_offset)};
        OutsideCapture outside_capture;
        CUresult result = function(a[0], a[1], a[2], a[3], a[4], a[5], a[6], a[7]);
        send(MESSAGE_RESULT, {(u64)result}, {payload, returned_bytes});
    }

    void write_all(std::string_view data, int file) {
        while (!data.empty() && socket_ >= 0) {
            iovec part{(void *)data.data(), data.size()};
            msghdr envelope{};
            envelope.msg_iov = &part, envelope.msg_iovlen = 1;
            alignas(cmsghdr) char control[CMSG_SPACE(sizeof file)] = {};
            if (file >= 0) {
                envelope.msg_control = control, envelope.msg_controllen = sizeof control;
                cmsghdr *rights = CMSG_FIRSTHDR(&envelope);
                rights->cmsg_level = SOL_SOCKET, rights->cmsg_type = SCM_RIGHTS,
                rights->cmsg_len = CMSG_LEN(sizeof file);
                memcpy(CMSG_DATA(rights), &file, sizeof file);
            }
            ssize_t sent = sendmsg(socket_, &envelope, MSG_NOSIGNAL);
            if (sent > 0) data.remove_prefix(sent), file = -1;
            else if (errno != EINTR) give_up();
        }
    }

    bool read_all(void *target, size_t size) {
        for (size_t done = 0; done < size && socket_ >= 0;) {
            ssize_t received = recv(socket_, (char *)target + done, size - done, 0);
            if (received > 0) done += received;
            else if (received == 0 || errno != EINTR) give_up();
        }
        return socket_ >= 0;
    }
};
