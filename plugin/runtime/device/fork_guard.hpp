// Keeps a forked child away from the driver. The child has the driver's state and ours, locks
// included, but none of the threads: whatever waited for one would wait for ever.
#pragma once

namespace embercl {

// Call before the first use of a driver, and before starting a thread that will use one. Throws as
// `check_not_forked` does.
void note_driver_use();

// Whether this process was forked after that. It must then destroy nothing that holds a thread, a
// lock or an OpenCL object: the memory goes back when it exits.
bool driver_is_inherited();

// Throws, naming the remedy, if it was. Call at each way in, before any lock is taken.
void check_not_forked();

template <class T>
void delete_unless_forked(T* object) {
  if (!driver_is_inherited()) delete object;
}

}  // namespace embercl
