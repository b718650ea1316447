#pragma once

#include "graph/graph.h"
#include "mapping/storage/named.h"
#include "sim/program.h"

// The names under which a program and its graph are stored. Users' files have them, so a name is
// never changed or removed without a migration. A new field's default must mean "as before".

namespace wafersim {

WAFERSIM_STORED_STRUCT(Point, x, y);
WAFERSIM_STORED_STRUCT(Size, width, height);
WAFERSIM_STORED_STRUCT(Rect, x, y, width, height);
WAFERSIM_STORED_STRUCT(Format, exponent_bits, fraction_bits, bias, has_infinity, flushes_subnormals,
                       saturates, zeroes_nans);

// Tensors and expressions.

WAFERSIM_STORED_ENUM(Lifetime, input, variable, temporary, output);
WAFERSIM_STORED_ENUM(MemoryKind, weights, gradients, optimizer, activations, buffers, code);
WAFERSIM_STORED_STRUCT(SparsityMask, steps, start, arc_end);
WAFERSIM_STORED_STRUCT(Tensor, name, shape, format, lifetime, kind, batched, layer, mask, dither,
                       is_status_flag);
WAFERSIM_STORED_STRUCT(Window, axis, stride, tap, dilation, offset, divisor);
WAFERSIM_STORED_STRUCT(Access, tensor, axes, windows);
WAFERSIM_STORED_ENUM(Function, input, constant, index, random, cast, negate, abs, sqrt, exp, expm1,
                     log, log1p, tanh, erf, not_finite, add, subtract, multiply, divide, maximum,
                     minimum, less, equal, select);
WAFERSIM_STORED_ENUM(Combine, sum, maximum);
WAFERSIM_STORED_STRUCT(Step, function, format, arguments, parameter, constant, dither);
WAFERSIM_STORED_STRUCT(Expression, steps, results);

// The graph.

WAFERSIM_STORED_ENUM(Op::Kind, contract, elementwise, reduce, reshape, lookup);
WAFERSIM_STORED_STRUCT(Op, kind, space, inputs, output, function, parameter, constant, combine,
                       layer, accumulator);
WAFERSIM_STORED_STRUCT(Graph, layers, tensors, ops);

// The dataflow.

WAFERSIM_STORED_STRUCT(SumCut, axis, size);
WAFERSIM_STORED_STRUCT(SumLevel, cuts, group, carries_on);
WAFERSIM_STORED_ENUM(Primitive::Kind, contract, map, reduce, move, lookup);
WAFERSIM_STORED_STRUCT(Primitive, kind, space, inputs, outputs, expression, combine, index_axis,
                       order, sum_format, rounds_joins, layer, is_repeat, performed);
WAFERSIM_STORED_STRUCT(Dataflow, layers, tensors, primitives);

// Tile code.

WAFERSIM_STORED_ENUM(Along, x, y, turn, share);
WAFERSIM_STORED_STRUCT(Split, axis, along, block, period, cycle, before, after, divisor);
WAFERSIM_STORED_STRUCT(Layout, area, splits);
WAFERSIM_STORED_STRUCT(Buffer, tensor, shape, format, kind, layout, is_resident, off_wafer, address,
                       slot_bytes, slots, first_routine, last_routine, mask, dither,
                       turns_per_slot);
WAFERSIM_STORED_ENUM(Operand::Kind, memory, packed, indexed);
WAFERSIM_STORED_STRUCT(Operand, kind, id, format, axes, windows);
WAFERSIM_STORED_ENUM(Opcode, contract, map, reduce, lookup, copy, join, insert);
WAFERSIM_STORED_ENUM(ScalarStep, load, integer, descriptor);
WAFERSIM_STORED_STRUCT(Skipping, mask, elements);
WAFERSIM_STORED_STRUCT(Instruction, opcode, space, work, inputs, outputs, expression, combine,
                       index_axis, sum_format, accumulates, gathers_shares, turns_carried, prologue,
                       lag, skipping, period, gathers_blocks);
WAFERSIM_STORED_STRUCT(Loop, turns, body);
WAFERSIM_STORED_STRUCT(Code, buffers, instructions);

// The program.

WAFERSIM_STORED_STRUCT(Route, sources, path, readers, is_chain, colours);
WAFERSIM_STORED_STRUCT(TileClass, area, loops);
WAFERSIM_STORED_STRUCT(Zone, area, code_bytes);
WAFERSIM_STORED_ENUM(Exchange::Kind, reduce_scatter, all_gather);
WAFERSIM_STORED_STRUCT(Exchange, kind, bytes, in_each_launch);
WAFERSIM_STORED_STRUCT(Routine, classes, routes, repeats, pitch, zones, lag, layer, hbm_share,
                       exchanges);
WAFERSIM_STORED_STRUCT(Sweep, store, over_samples, first_routine, routines, over_shards);
WAFERSIM_STORED_ENUM(Sharding, none, optimizer, gradients, weights);
WAFERSIM_STORED_STRUCT(Sharing, samples, micro_batches, panels, systems, sharding);
WAFERSIM_STORED_STRUCT(HbmBlock, tensor, bytes, first_routine, last_routine);
WAFERSIM_STORED_ENUM(Execution, pipeline, weight_streaming, tiled);
WAFERSIM_STORED_STRUCT(Program, dataflow, execution, grid, sharing, recomputes, spills, reason,
                       code, zones, routines, sweeps, hbm);

}  // namespace wafersim
