wafersim_library(base
  USES fmt::fmt Threads::Threads
  PRIVATE PkgConfig::hdf5 PkgConfig::yaml OpenSSL::Crypto ZLIB::ZLIB)
