#pragma once

#include <filesystem>
#include <string_view>

namespace wafersim {

/// Writes a sound HDF5 file with any content. Changing the bytes of a real one would test only the
/// HDF5 library, which stops at them before any reader of ours starts.
///
/// Each line is a dataset or an attribute, with tabs between its parts:
///
///     path[@attribute]   type   extents   value...
///
/// The type is one of NumPy's `f4`, `f8`, `i8`, `u1` and `V2`, or `S` or `O` for text of fixed or
/// variable length. The values repeat to fill the shape. Lines that HDF5 refuses are left out.
void write_described_hdf5(const std::filesystem::path& file, std::string_view description);

}  // namespace wafersim
