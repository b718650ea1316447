#pragma once

#include <doctest/doctest.h>

#include <string>

#include "base/error.h"

/// Checks that an expression throws an InputError whose message holds `text`.
#define CHECK_REFUSED(expression, text)                                          \
  CHECK_THROWS_WITH_AS(expression, doctest::Contains(std::string(text).c_str()), \
                       ::wafersim::InputError)
