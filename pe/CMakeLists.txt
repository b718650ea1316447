wafersim_library(pe USES wafersim_base PRIVATE Boost::headers PkgConfig::highway)

# Highway has these include themselves, once for each instruction set.
file(GLOB vector_sources vector/*.cpp)
set_property(SOURCE ${vector_sources} PROPERTY SKIP_UNITY_BUILD_INCLUSION ON)
