// The functions that rewritten PTX calls. The harness compiles this to PTX, and puts it before the user's.
#include "barriers.cuh"
#include "bounds.cuh"
#if TRACKING
#include "tracking.cuh"
#endif
