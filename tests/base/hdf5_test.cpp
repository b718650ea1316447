#include "base/hdf5.h"

#include "base/hdf5/handle.h"
#include "tests/support/refusal.h"
#include "tests/support/scratch.h"

namespace wafersim {
namespace {

using Strings = std::vector<std::string>;

Hdf5Writer example() {
  Hdf5Writer writer;
  writer.write("/weights/hidden/kernel", {3, 2}, std::vector<float>{1, 2, 3, 4, 5, 6});
  writer.write("/weights/hidden/bias", {0}, std::vector<float>{});
  writer.write("/scale", {}, std::vector<double>{0.1});
  writer.write("/position", {2}, std::vector<int64_t>{-1, (int64_t{1} << 60) + 1});
  writer.write("/classes", {2}, Strings{"sétosa", ""});
  writer.integer_attribute("/", "step", 7);
  writer.string_attribute("/scale", "rule", "dynamic");
  return writer;
}

TEST_CASE("what is written to HDF5 is read back") {
  const Scratch scratch;
  example().save(scratch / "a.h5");
  const Hdf5Reader file(scratch / "a.h5");

  CHECK(file.list("/") == Strings{"classes", "position", "scale", "weights"});
  CHECK(file.has_group("/weights/hidden"));
  CHECK_FALSE(file.has_dataset("/weights/hidden"));
  CHECK_FALSE(file.has_dataset("/no/such/thing"));
  CHECK(file.shape("/weights/hidden/kernel") == Shape{3, 2});
  CHECK(file.shape("/scale").empty());
  CHECK(file.floats("/weights/hidden/kernel") == std::vector<float>{1, 2, 3, 4, 5, 6});
  CHECK(file.float_rows("/weights/hidden/kernel", 1, 2) == std::vector<float>{3, 4, 5, 6});
  CHECK(file.floats("/weights/hidden/bias").empty());
  CHECK(file.doubles("/scale") == std::vector<double>{0.1});
  CHECK(file.integers("/position") == std::vector<int64_t>{-1, (int64_t{1} << 60) + 1});
  CHECK(file.floats("/position") == std::vector<float>{-1, 0x1p60});
  CHECK(file.strings("/classes") == Strings{"sétosa", ""});
  CHECK(file.has_attribute("/", "step"));
  CHECK_FALSE(file.has_attribute("/nowhere", "step"));
  CHECK(file.integer_attribute("/", "step") == 7);
  CHECK(file.string_attribute("/scale", "rule") == "dynamic");

  CHECK_REFUSED(file.floats("/weights/hidden/kernal"), "/weights/hidden holds bias, kernel");
  CHECK_REFUSED(file.floats("/classes"), "a.h5: /classes does not hold numbers");
  CHECK_REFUSED(file.integers("/scale"), "does not hold integers");
  CHECK_REFUSED(file.strings("/scale"), "does not hold text");
  CHECK_REFUSED(file.float_rows("/weights/hidden/kernel", 2, 2), "has 3 rows");
  CHECK_REFUSED(file.list("/scale"), "there is no group /scale");
  CHECK_REFUSED(file.integer_attribute("/", "steps"), "'steps' of / is missing");
}

TEST_CASE("datasets that other programs write are read, or refused with the reason") {
  const Scratch scratch;
  example().save(scratch / "other.h5");
  {
    const Hdf5Handle file(
        H5Fcreate((scratch / "a.h5").c_str(), H5F_ACC_EXCL, H5P_DEFAULT, H5P_DEFAULT));
    const auto add = [&](const char* name, hid_t type, hsize_t count, const char* bytes,
                         const std::function<void(hid_t)>& set_up) {
      const hsize_t chunk = 2;
      const Hdf5Handle space(H5Screate_simple(1, &count, nullptr));
      const Hdf5Handle creation(H5Pcreate(H5P_DATASET_CREATE));
      H5Pset_chunk(*creation, 1, &chunk);
      if (set_up) set_up(*creation);
      const Hdf5Handle dataset(
          H5Dcreate2(*file, name, type, *space, H5P_DEFAULT, *creation, H5P_DEFAULT));
      if (bytes != nullptr) H5Dwrite(*dataset, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, bytes);
    };
    const Hdf5Handle three_letters(H5Tcopy(H5T_C_S1));
    H5Tset_size(*three_letters, 3);
    add("fixed", *three_letters, 2, "abcde", {});
    add("gzip", H5T_STD_I16BE, 2, "\x01\x02\xff\xff", [](hid_t list) { H5Pset_deflate(list, 1); });
    add("huge", H5T_NATIVE_FLOAT, hsize_t{1} << 40, nullptr, {});
    add("filtered", H5T_NATIVE_FLOAT, 2, nullptr, [](hid_t list) {
      H5Pset_filter(list, H5Z_FILTER_RESERVED, H5Z_FLAG_OPTIONAL, 0, nullptr);
    });
    add("outside", H5T_NATIVE_FLOAT, 2, nullptr, [](hid_t list) {
      H5Pset_layout(list, H5D_CONTIGUOUS);
      H5Pset_external(list, "other.h5", 0, 8);
    });
    H5Lcreate_external("other.h5", "/weights", *file, "link", H5P_DEFAULT, H5P_DEFAULT);
  }
  const Hdf5Reader file(scratch / "a.h5");
  CHECK(file.strings("fixed") == Strings{"abc", "de"});
  CHECK(file.floats("gzip") == std::vector<float>{258, -1});
  CHECK(file.float_rows("huge", int64_t{1} << 39, 1) == std::vector<float>{0});
  CHECK_REFUSED(file.floats("huge"), "is too large");
  CHECK_REFUSED(file.floats("filtered"), "(filter 256), which this HDF5 library lacks");
  CHECK_REFUSED(file.floats("outside"), "keeps its values in other files");
  CHECK_REFUSED(file.floats("link/hidden/kernel"), "is a link to another file");
}

TEST_CASE("an HDF5 file that is cut off anywhere is refused") {
  const Scratch scratch;
  example().save(scratch / "whole.h5");
  const std::string bytes = read_file(scratch / "whole.h5", 1 << 20);
  for (const size_t kept : {size_t{20}, size_t{200}, bytes.size() / 2, bytes.size() - 1}) {
    CHECK_REFUSED(Hdf5Reader(scratch.write("cut.h5", bytes.substr(0, kept))), "cut off");
  }
  CHECK_REFUSED(Hdf5Reader(scratch.write("text.h5", "a,b\n")), "is not an HDF5 file");
  CHECK_REFUSED(Hdf5Reader(scratch / "absent.h5"), "no such file");
}

}  // namespace
}  // namespace wafersim
