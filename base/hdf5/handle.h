#pragma once

#include <hdf5.h>

#include <cerrno>
#include <new>
#include <utility>

namespace wafersim {

/// Owns an HDF5 identifier of any kind, or the negative one that stands for a failure.
class Hdf5Handle {
 public:
  explicit Hdf5Handle(hid_t id) : id_(id) {}
  Hdf5Handle(Hdf5Handle&& other) noexcept : id_(std::exchange(other.id_, H5I_INVALID_HID)) {}
  ~Hdf5Handle() {
    if (valid()) H5Idec_ref(id_);
  }

  bool valid() const { return id_ >= 0; }
  hid_t operator*() const { return id_; }

 private:
  hid_t id_;
};

/// After a call that failed. The library reports a lack of memory like any other failure.
inline void throw_if_out_of_memory() {
  if (errno == ENOMEM) throw std::bad_alloc();
}

/// Comes before each file is opened or made.
inline void prepare_hdf5() {
  // The library crashes if there is no memory for a file's caches, so that is found out here.
  constexpr size_t kRoomBytes = 4 << 20;
  void* volatile room = ::operator new(kRoomBytes);
  ::operator delete(room);
  // It would print its call stack at each failure, which the caller reports.
  H5Eset_auto2(H5E_DEFAULT, nullptr, nullptr);
}

}  // namespace wafersim
