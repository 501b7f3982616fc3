// A bug that has to be reported in this file, not in the script that includes it.
#pragma once

__device__ inline int next_element(const int *p, int i) {
    return p[i + 1];  // FAULT
}
