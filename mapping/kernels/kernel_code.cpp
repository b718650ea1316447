#include "mapping/kernels/kernel_code.h"

#include <utility>

#include "mapping/code/collectives.h"
#include "mapping/code/sram_allocation.h"

namespace wafersim {
namespace {

/// The scalar part of one turn of a sparse product's inner loop, y[i] += a * x[j]. It is timed
/// only: the kernel's values take row 0 for every i and j.
std::vector<ScalarStep> axpy_prologue() {
  using enum ScalarStep;
  // A row's address is its index times its length, plus the start of the matrix.
  const std::vector find_row{load, integer, integer};
  const std::vector count_and_test{integer, integer};
  std::vector<ScalarStep> steps{load};
  for (const int descriptors : {1, 2}) {  // x is read; y is read and written.
    steps.insert(steps.end(), find_row.begin(), find_row.end());
    steps.insert(steps.end(), descriptors, descriptor);
  }
  steps.insert(steps.end(), count_and_test.begin(), count_and_test.end());
  return steps;
}

/// A matrix unit rounds wider factors to its own format, so they start in that.
Format factor_format(const Kernel& kernel, const Chip& chip) {
  const bool is_product = kernel.type == Kernel::Type::gemv || kernel.type == Kernel::Type::gemm;
  const Format rounded = chip.numerics.matrix_format.value_or(kernel.format);
  return is_product && rounded.bytes() < kernel.format.bytes() ? rounded : kernel.format;
}

Dataflow tensors_of(const Kernel& kernel, Format factors) {
  const Shape on_every_pe{kernel.grid.height, kernel.grid.width, kernel.elements};
  const auto shapes = [&]() -> std::vector<Shape> {
    switch (kernel.type) {
      case Kernel::Type::broadcast: return {{1, 1, kernel.elements}, on_every_pe};
      case Kernel::Type::reduce: return {on_every_pe};
      case Kernel::Type::allreduce: return {on_every_pe, on_every_pe};
      case Kernel::Type::axpy: return {{kernel.count}, {kernel.elements}, on_every_pe};
      case Kernel::Type::gemv: return {{kernel.n, kernel.k}, {kernel.k}, {kernel.n}};
      case Kernel::Type::gemm: break;
    }
    return {{kernel.m, kernel.k}, {kernel.k, kernel.n}, {kernel.m, kernel.n}};
  };
  Dataflow dataflow{.layers = {std::string(kKernelTypeNames[static_cast<int>(kernel.type)])}};
  for (Shape& shape : shapes()) {
    dataflow.tensors.push_back(
        {.name = std::string(1, static_cast<char>('a' + dataflow.tensors.size())),
         .shape = std::move(shape),
         .format = factors,
         .lifetime = Lifetime::variable});
  }
  dataflow.tensors.back().format = kernel.format;
  return dataflow;
}

class KernelLowering {
 public:
  KernelLowering(const Kernel& kernel, ReduceAlgorithm algorithm, Format factors)
      : kernel_(kernel),
        algorithm_(algorithm),
        factors_(factors),
        dataflow_(tensors_of(kernel, factors)),
        assembler_(dataflow_.tensors, {.sweeps = {{}}}),
        writer_(assembler_, 0, {.zones = {0}}),
        result_(static_cast<TensorId>(dataflow_.tensors.size()) - 1),
        area_{0, 0, kernel.grid.width, kernel.grid.height} {}

  Program lower(const PeSpec& pe) && {
    switch (kernel_.type) {
      case Kernel::Type::broadcast:
        broadcast(assembler_.add_buffer(kKernelFirst, {Rect::at({})}));
        break;
      case Kernel::Type::reduce: reduce(); break;
      case Kernel::Type::allreduce: broadcast(reduce()); break;
      case Kernel::Type::axpy: axpy(); break;
      case Kernel::Type::gemv: gemv(); break;
      case Kernel::Type::gemm: area_.area() == 1 ? gemm_in_place() : gemm(); break;
    }
    // The root's column is cut into classes on its own, or its tree would cut up every row too.
    const std::array parts{Rect{0, 0, 1, area_.height}, Rect{1, 0, area_.width - 1, area_.height}};
    std::move(writer_).finish(parts);
    Program program = std::move(assembler_).finish();
    program.dataflow = std::move(dataflow_);
    program.grid = {area_.width, area_.height};
    program.zones = {{area_}};
    allocate_sram(program, pe);
    return program;
  }

 private:
  When next_phase() { return {writer_.add_phase(1)}; }
  Layout one_for_each_pe() const { return {area_, {{0, Along::y, 1}, {1, Along::x, 1}}}; }

  /// In blocks as even as can be, which may leave out the last rows or columns of the grid.
  Layout blocks_of(const Shape& shape, int y_axis, int x_axis) const {
    const int64_t rows = ceil_div(shape[y_axis], kernel_.grid.height);
    const int64_t columns = ceil_div(shape[x_axis], kernel_.grid.width);
    return {{0, 0, static_cast<int>(ceil_div(shape[x_axis], columns)),
             static_cast<int>(ceil_div(shape[y_axis], rows))},
            {{y_axis, Along::y, rows}, {x_axis, Along::x, columns}}};
  }

  /// One multicast tree: along the first row, and from there down every column.
  void broadcast(int source) {
    Collectives lines(writer_, area_, Root::north_west);
    const Rect root = Rect::at({});
    const Sink route =
        onto_route(writer_.add_route({.sources = root, .readers = area_}), kernel_.format);
    const When now = next_phase();
    lines.send(source, root, route, {now, assembler_.buffer(source).layout});
    lines.receive(route, area_, {.id = assembler_.add_buffer(result_, one_for_each_pe())},
                  {now, one_for_each_pe()});
  }

  /// Has the tiles of a buffer keep what the last of each line of `senders` sends to the result.
  Sink spread_into(int buffer, const Rect& senders, Along line, Collectives& lines,
                   const Pace& pace) {
    const Rect readers = assembler_.buffer(buffer).layout.area;
    if (length_along(readers, line) == 1) return {.id = buffer};
    const Sink route = onto_route(lines.route_to(readers, senders, line), factors_);
    lines.receive(route, readers, {.id = buffer}, pace);
    return route;
  }

  int reduce() {
    Collectives lines(writer_, area_, Root::north_west);
    const int vectors = assembler_.add_buffer(kKernelFirst, one_for_each_pe());
    // A single PE has nothing to add, and only copies its vector.
    if (area_.area() == 1)
      lines.send(vectors, area_, {.id = vectors}, {next_phase(), one_for_each_pe()});
    lines.reduce_in_place(vectors, area_, Along::x, Combine::sum, algorithm_, next_phase());
    lines.reduce_in_place(vectors, {0, 0, 1, area_.height}, Along::y, Combine::sum, algorithm_,
                          next_phase());
    return vectors;
  }

  void axpy() {
    Layout work = one_for_each_pe();
    work.splits.push_back({3, Along::turn, 1});
    const auto operand = [&](TensorId tensor, const Layout& layout, std::vector<int> axes) {
      return assembler_.memory(assembler_.add_buffer(tensor, layout), std::move(axes));
    };
    writer_.emit(
        {writer_.add_phase(kernel_.count)}, area_,
        {.opcode = Opcode::contract,
         .space = {area_.height, area_.width, kernel_.elements, kernel_.count},
         .work = work,
         .inputs = {operand(kKernelFirst, {area_}, {3}), operand(kKernelSecond, {area_}, {2})},
         .outputs = {operand(result_, one_for_each_pe(), {0, 1, 2})},
         .accumulates = true,
         .prologue = axpy_prologue()});
  }

  /// The vector starts on the first row and goes down the columns; the sums go west along the rows.
  void gemv() {
    const Shape space{kernel_.n, kernel_.k};
    const Layout work = blocks_of(space, 0, 1);
    area_ = work.area;
    Collectives lines(writer_, area_, Root::north_west);
    const Rect first_row{0, 0, area_.width, 1};
    const Rect first_column{0, 0, 1, area_.height};
    const Layout copied = work.of_operand(space, {1});
    const Layout parts = work.of_operand(space, {0});

    int vector = assembler_.add_buffer(kKernelSecond, {first_row, copied.splits});
    const When now = next_phase();
    if (area_.height > 1) {
      const int home = std::exchange(vector, assembler_.add_scratch(kKernelSecond, copied));
      const Pace pace{now, copied};
      lines.send(home, first_row, spread_into(vector, first_row, Along::y, lines, pace), pace);
    }
    const int sums = assembler_.add_sums(result_, parts);
    writer_.emit(now, area_,
                 {.opcode = Opcode::contract,
                  .space = space,
                  .work = work,
                  .inputs = {assembler_.memory(assembler_.add_buffer(kKernelFirst, work)),
                             assembler_.memory(vector, {1})},
                  .outputs = {assembler_.memory(sums, {0})}});
    lines.reduce_in_place(sums, area_, Along::x, Combine::sum, algorithm_, now);
    lines.send(sums, first_column,
               {.id = assembler_.add_buffer(result_, {first_column, parts.splits})}, {now, parts});
  }

  /// On one PE nothing has to move, so the product is one instruction.
  void gemm_in_place() {
    const auto whole = [&](TensorId tensor, std::vector<int> axes) {
      return assembler_.memory(assembler_.add_buffer(tensor, {area_}), std::move(axes));
    };
    writer_.emit(next_phase(), area_,
                 {.opcode = Opcode::contract,
                  .space = {kernel_.m, kernel_.n, kernel_.k},
                  .work = {area_},
                  .inputs = {whole(kKernelFirst, {0, 2}), whole(kKernelSecond, {2, 1})},
                  .outputs = {whole(result_, {0, 1})}});
  }

  /// SUMMA: in each turn a piece of the left matrix goes to every PE of its rows, and a piece of
  /// the right one to every PE of its columns, while the pieces of the turn before are multiplied.
  void gemm() {
    const Shape space{kernel_.m, kernel_.n, kernel_.k};
    const Layout left = blocks_of({kernel_.m, kernel_.k}, 0, 1);
    const Layout right = blocks_of({kernel_.k, kernel_.n}, 0, 1);
    const Layout product = blocks_of({kernel_.m, kernel_.n}, 0, 1);
    area_ = left.area.hull(right.area);
    Collectives lines(writer_, area_, Root::north_west);

    const int64_t piece =
        std::min(left.splits_along(Along::x)[0].block, right.splits_along(Along::y)[0].block);
    Layout work = product;
    work.splits.push_back({2, Along::turn, piece});
    const int loop = writer_.add_phase(ceil_div(kernel_.k, piece));
    const auto share = [&](TensorId tensor, const Layout& home, Along line,
                           const std::vector<int>& axes) {
      const Layout pieces = work.of_operand(space, axes);
      const Pace pace{{loop}, pieces};
      const int buffer = assembler_.add_scratch(tensor, pieces);
      lines.chain(assembler_.add_buffer(tensor, home), home.area, line, std::nullopt,
                  spread_into(buffer, home.area, line, lines, pace), pace, factors_);
      return assembler_.memory(buffer, axes);
    };
    const int sums = assembler_.add_sums(result_, product);
    writer_.emit({loop, 1}, product.area,
                 {.opcode = Opcode::contract,
                  .space = space,
                  .work = work,
                  .inputs = {share(kKernelFirst, left, Along::x, {0, 2}),
                             share(kKernelSecond, right, Along::y, {2, 1})},
                  .outputs = {assembler_.memory(sums, {0, 1})},
                  .accumulates = true});
    lines.send(sums, product.area, {.id = assembler_.add_buffer(result_, product)},
               {next_phase(), product});
  }

  const Kernel& kernel_;
  ReduceAlgorithm algorithm_;
  Format factors_;
  Dataflow dataflow_;
  Assembler assembler_;
  RoutineWriter writer_;
  TensorId result_;
  Rect area_;
};

}  // namespace

Program lower_kernel(const Kernel& kernel, ReduceAlgorithm algorithm, const Chip& chip) {
  return KernelLowering(kernel, algorithm, factor_format(kernel, chip)).lower(chip.pe);
}

}  // namespace wafersim
