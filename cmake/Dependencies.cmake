find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)
find_package(Boost CONFIG REQUIRED)
find_package(CLI11 CONFIG REQUIRED)
find_package(fmt CONFIG REQUIRED)
find_package(nlohmann_json CONFIG REQUIRED)
# Only ONNX's messages are used. Its package names Protobuf, but does not look for it.
find_package(Protobuf REQUIRED)
find_package(ONNX CONFIG REQUIRED)
find_package(OpenSSL REQUIRED COMPONENTS Crypto)
find_package(ZLIB REQUIRED)
pkg_check_modules(hdf5 REQUIRED IMPORTED_TARGET hdf5)
pkg_check_modules(highway REQUIRED IMPORTED_TARGET libhwy)
pkg_check_modules(systemc REQUIRED IMPORTED_TARGET systemc)
pkg_check_modules(yaml REQUIRED IMPORTED_TARGET yaml-cpp)
pkg_check_modules(zip REQUIRED IMPORTED_TARGET libzip)

# Debian builds SystemC as C++17, and its headers refuse to link under any other name for that.
set_property(TARGET PkgConfig::systemc APPEND PROPERTY
             INTERFACE_COMPILE_DEFINITIONS SC_CPLUSPLUS=201703L)
