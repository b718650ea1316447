#pragma once

#include "graph/ops/ops.h"

/// Element-wise functions that no datapath has, made of those that it does.
namespace wafersim::ops {

Value sign(const Value& x);
/// The nearest whole number, with ties to even. No gradient passes through it, or the next three.
Value nearest(const Value& x);
Value floor(const Value& x);
Value ceiling(const Value& x);
Value truncated(const Value& x);

/// These two are cheap, but only for float32 within 2^22 of zero.
Value nearest_whole(const Value& x);
Value cosine_of_turns(const Value& turns);
/// These two are off by up to 1e-7 of the angle, or of a turn.
Value sine(const Value& x);
Value cosine(const Value& x);

/// At least one of the two is a value.
Value power(const Operand& base, const Operand& exponent);

/// A tensor that has the given shape and starts with the batch, whether or not `x` does. The two
/// shapes broadcast as in NumPy.
Value for_each_sample(const Value& x, const Shape& shape);

}  // namespace wafersim::ops
