// The whole race suite. name<true> has a race, and name<false> is its correct twin.
#include "races_global.cu"
#include "races_graph.cu"
#include "races_scope.cu"
#include "races_shared.cu"
