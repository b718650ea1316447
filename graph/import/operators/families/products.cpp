#include <fmt/ranges.h>

#include <algorithm>
#include <map>

#include "graph/import/operators/families/families.h"

namespace wafersim::operators {
namespace {

using Letters = std::string;
using Extents = std::map<char, int64_t>;

bool has(const Letters& letters, char letter) { return letters.find(letter) != Letters::npos; }

Letters among(Letters letters, const Letters& others) {
  std::erase_if(letters, [&](char letter) { return !has(others, letter); });
  return letters;
}

Letters apart_from(Letters letters, const Letters& others) {
  std::erase_if(letters, [&](char letter) { return has(others, letter); });
  return letters;
}

/// `count` letters that no equation uses.
Letters spare_letters(int count) {
  Letters letters;
  for (char letter = 1; letter <= count; ++letter) letters += letter;
  return letters;
}

/// With these axes. One that the term lacks has one element.
Array ordered(const Term& term, const Letters& letters) {
  std::vector<int> order;
  for (const char letter : letters) {
    order.push_back(has(term.letters, letter) ? static_cast<int>(term.letters.find(letter)) : -1);
  }
  return term.array.transposed(order);
}

/// Without its axes of one element, and with the others in the order of memory.
Term as_in_memory(const Term& term) {
  Letters letters;
  for (const int axis : memory_order(term.array)) letters += term.letters[axis];
  return {ordered(term, letters), letters};
}

/// Makes each axis that is not summed, and along which a factor only repeats, one of one element.
Term without_repeats(Term term, const Letters& result) {
  for (int axis = 0; axis < term.array.rank(); ++axis) {
    View& view = term.array.view;
    if (has(result, term.letters[axis]) && view.repeats_along(axis)) view.axes[axis].clear();
  }
  return term;
}

Extents extents_of(const Term& a, const Term& b) {
  Extents extents;
  for (const Term* term : {&a, &b}) {
    require(std::ssize(term->letters) == term->array.rank(), "an input has the wrong rank");
    for (int axis = 0; axis < term->array.rank(); ++axis) {
      int64_t& extent = extents.try_emplace(term->letters[axis], 1).first->second;
      if (extent == 1) extent = term->array.extent(axis);
      if (term->array.extent(axis) == extent || term->array.extent(axis) == 1) continue;
      throw Malformed(
          fmt::format("the shapes {} and {} do not multiply", a.array.shape(), b.array.shape()));
    }
  }
  return extents;
}

/// By broadcasting, and then a sum if there is one.
Term multiply_and_sum(Context& c, const Term& a, const Term& b, const Letters& result) {
  const Letters all = result + apart_from(a.letters + apart_from(b.letters, a.letters), result);
  const ElementType type = a.array.type == ElementType::truth ? b.array.type : a.array.type;
  const Array products = compute(c, "a * b", {ordered(a, all), ordered(b, all)}, type);
  return {reduce(c, "sum", products, axes_from(products, static_cast<int>(result.size()))), all};
}

/// Gives each factor of the summed axes a place, and takes the places in the order in which `x`
/// has them in memory. So the kernel is rearranged, once, and the samples are not.
void sum_in_memory_order(Context& c, Array& x, Array& kernel) {
  Array factors = x.through({});
  for (const Factor& factor : x.view.axes.back()) factors.view.axes.push_back({factor});
  if (factors.view.batch_place()) throw AcrossBatch();
  std::vector<int> order = memory_order(factors);
  x.view.axes.back() = factors.transposed(order).view.runs();
  order.push_back(factors.rank());
  const Array split = reshape(c, kernel, spliced(kernel.shape(), 0, 1, factors.shape()));
  kernel = reshape(c, split.transposed(order), kernel.shape());
}

Term dense(Context& c, const Term& a, const Term& b, const Letters& summed) {
  const Letters rows = apart_from(a.letters, summed);
  const Letters columns = apart_from(b.letters, summed);
  const Shape of_columns = ordered(b, columns).shape();
  const int64_t units = element_count(of_columns);
  const int last = static_cast<int>(rows.size());
  Array x = ordered(a, rows + summed);
  x = reshape(c, x, spliced(x.shape(), last, x.rank(), {b.array.size() / units}));
  Array kernel = reshape(c, ordered(b, summed + columns), {x.extent(last), units});
  sum_in_memory_order(c, x, kernel);

  auto arrangement = Arrangement::as_stored(c, {x}, {last});
  arrangement.move_last(last);
  Draft draft = arrangement.reader_of(c, x, "dense");
  draft.shape.back() = units;
  draft.arguments = {{"units", units}, {"use_bias", false}};
  give_weight(c, draft, "kernel", kernel);
  const Array y = arrangement.seen(c, c.emit(draft));
  return {reshape(c, y, spliced(y.shape(), last, last + 1, of_columns)), rows + columns};
}

/// The order of the result's axes in memory. Where a product only mixes the rows of one factor, as
/// attention does those of the values, the result lies as that factor does.
Letters order_of_result(const Term& a, const Term& b, const Letters& result) {
  const bool mixes_rows = !b.letters.empty() && !has(result, b.letters.front());
  const Term& mixed = b.array.is_stored() ? a : b;
  const Term& other = b.array.is_stored() ? b : a;
  if (!b.array.is_stored() && !mixes_rows) return among(result, a.letters + b.letters);
  Letters order = mixed.letters;
  order.insert(std::min(order.find_first_not_of(result), order.size()),
               apart_from(other.letters, mixed.letters));
  return among(order, result);
}

std::string equation_of(const Letters& a, const Letters& b, const Letters& result) {
  const Letters all = a + apart_from(b, a);
  if (all.size() >= kMaxAxes) throw Untranslatable("with so many axes");
  const auto renamed = [&](Letters letters) {
    for (char& letter : letters) letter = static_cast<char>('i' + all.find(letter));
    return letters;
  };
  return fmt::format("{},{}->{}", renamed(a), renamed(b), renamed(result));
}

/// Of factors without a batch.
Term einsum_layer(Context& c, Term a, Term b, const Letters& result) {
  a = as_in_memory(a);
  b = as_in_memory(b);
  const Letters order = order_of_result(a, b, result);
  Draft draft{"einsum", {store(c, a.array)}};
  if (b.array.is_stored()) {
    draft.own = {{b.array.is_weight() ? "kernel" : "constant", b.array}};
  } else {
    draft.inputs.push_back(store(c, b.array));
  }
  const Extents extents = extents_of(a, b);
  for (const char letter : order) draft.shape.push_back(extents.at(letter));
  if (order.empty()) draft.shape = {1};
  draft.set("equation", equation_of(a.letters, b.letters, order));
  const Term product{c.emit(draft, a.array.type), order};
  return {ordered(product, result), result};
}

Term einsum_of_samples(Context& c, Term a, Term b, const Letters& result) {
  const Term& batched = a.array.view.batch_place() ? a : b;
  const std::optional<BatchPlace> place = batched.array.view.batch_place();
  if (!place) return einsum_layer(c, a, b, result);
  const char letter = batched.letters[place->axis];
  const auto place_in = [&](const Letters& letters) -> std::optional<BatchPlace> {
    if (!has(letters, letter)) return {};
    return BatchPlace{static_cast<int>(letters.find(letter)), place->outer};
  };
  if (!has(result, letter)) throw AcrossBatch();
  for (Term* term : {&a, &b}) term->array = without_batch(c, term->array, place_in(term->letters));
  return {with_batch(c, einsum_layer(c, a, b, result).array, place_in(result)), result};
}

/// Some exporters keep all their weights in Constant nodes. What multiplies ids is no such weight.
bool is_kernel(Context& c, const Array& factor, const Array& other) {
  if (!factor.is_stored()) return c.is_batchless(factor) && !c.is_batchless(other);
  if (!factor.is_constant()) return true;
  return !c.is_traced() && !factor.stored->name.empty() &&
         !(other.layer && c.draft(*other.layer).exact);
}

Term product(Context& c, const Term& a, const Term& b, const Letters& result) {
  const Letters shared = among(a.letters, b.letters);
  const Letters summed = apart_from(a.letters + apart_from(b.letters, a.letters), result);
  if (a.array.is_constant() && b.array.is_constant()) return multiply_and_sum(c, a, b, result);
  if (is_kernel(c, b.array, a.array) && shared == summed) return dense(c, a, b, summed);
  if (apart_from(shared, result).empty()) return multiply_and_sum(c, a, b, result);
  return einsum_of_samples(c, a, b, result);
}

Array gemm(Context& c) {
  Array a = c.input(0);
  require(c.input(1).rank() == 2, "its second input is no matrix");
  if (c.flag("transA") && a.rank() > 1) {
    std::swap(a.view.axes[a.rank() - 2], a.view.axes.back());
  }
  Array y = matmul(c, a, c.flag("transB") ? c.input(1).transposed({1, 0}) : c.input(1));
  const double alpha = c.real("alpha", 1);
  const double beta = c.real("beta", 1);
  if (alpha != 1) y = compute(c, "a * b", {y, number(alpha)});
  if (!c.has_input(2) || beta == 0) return y;
  return compute(c, beta == 1 ? "a + b" : "a + b * c", {y, c.input(2), number(beta)});
}

/// Writes out an ellipsis, which stands for the last so many of the `spare` letters.
Letters written_out(Letters letters, const Letters& spare, int rank) {
  const size_t dots = letters.find("...");
  if (dots == Letters::npos) return letters;
  const int count = rank - static_cast<int>(letters.size() - 3);
  require(count >= 0, "an input has the wrong rank");
  return letters.replace(dots, 3, spare.substr(spare.size() - count));
}

std::vector<Term> terms_of(Context& c, std::string left, const Letters& spare) {
  std::vector<Term> terms;
  left += ',';
  for (const Array& x : c.inputs()) {
    const size_t comma = left.find(',');
    require(comma != std::string::npos, "its equation has too few terms");
    terms.push_back({x, written_out(left.substr(0, comma), spare, x.rank())});
    left.erase(0, comma + 1);
    for (const char letter : terms.back().letters) {
      if (std::ranges::count(terms.back().letters, letter) > 1)
        throw Untranslatable("with a diagonal");
    }
  }
  require(left.empty(), "its equation has too many terms");
  return terms;
}

Array einsum(Context& c) {
  std::string equation = c.text("equation", "");
  std::erase(equation, ' ');
  require(equation.size() < 256 && c.inputs().size() < 16, "its equation is too long");
  const size_t arrow = equation.find("->");
  const Letters spare = spare_letters(std::ranges::max(c.inputs(), {}, &Array::rank).rank());
  std::vector<Term> terms = terms_of(c, equation.substr(0, arrow), spare);
  Letters all;
  for (const Term& term : terms) all += term.letters;

  Letters result = "...";
  if (arrow != std::string::npos) result = equation.substr(arrow + 2);
  for (char letter = 'A'; arrow == std::string::npos && letter <= 'z'; ++letter) {
    if (std::ranges::count(all, letter) == 1) result += letter;
  }
  if (const size_t dots = result.find("..."); dots != Letters::npos) {
    result.replace(dots, 3, among(spare, all));
  }
  if (terms.size() == 1) terms.push_back({number(1, terms[0].array.type), ""});
  Term total = terms.front();
  for (size_t i = 1; i + 1 < terms.size(); ++i) {
    Letters later = result;
    for (size_t j = i + 1; j < terms.size(); ++j) later += terms[j].letters;
    const Letters kept = among(total.letters + apart_from(terms[i].letters, total.letters), later);
    total = {contract(c, total, terms[i], kept), kept};
  }
  return contract(c, total, terms.back(), result);
}

}  // namespace

Array contract(Context& c, Term a, Term b, const std::string& result) {
  const Extents extents = extents_of(a, b);
  Shape shape;
  for (const char letter : result) {
    require(extents.contains(letter) && std::ranges::count(result, letter) == 1,
            "an axis of its result is unknown, or named twice");
    shape.push_back(extents.at(letter));
  }
  if (a.array.size() == 0 || b.array.size() == 0) return number(0, a.array.type).expanded(shape);
  const auto fixity = [&](const Array& x) { return x.is_stored() + c.is_batchless(x); };
  if (fixity(a.array) > fixity(b.array)) std::swap(a, b);
  const Term y = product(c, as_in_memory(without_repeats(a, result)),
                         as_in_memory(without_repeats(b, result)), result);
  return ordered(y, result).expanded(shape);
}

Array matmul(Context& c, const Array& a, const Array& b) {
  require(a.rank() > 0 && b.rank() > 0, "an input has no axes");
  const Letters leading = spare_letters(std::max({a.rank(), b.rank(), 2}) - 2);
  const Letters rows = a.rank() > 1 ? "m" : "";
  const Letters columns = b.rank() > 1 ? "n" : "";
  if (a.extent(a.rank() - 1) != b.extent(std::max(b.rank() - 2, 0))) {
    throw Malformed(fmt::format("the shapes {} and {} do not multiply", a.shape(), b.shape()));
  }
  return contract(c, {a, written_out("..." + rows + 'k', leading, a.rank())},
                  {b, written_out("...k" + columns, leading, b.rank())}, leading + rows + columns);
}

Array transform_axis(Context& c, const Array& x, int axis, const Array& matrix) {
  const Letters letters = spare_letters(x.rank());
  Letters result = letters;
  result[axis] = 'n';
  return contract(c, {x, letters}, {matrix, {letters[axis], 'n'}}, result);
}

Operators product_operators() {
  return {
      {"MatMul", [](Context& c) { return matmul(c, c.input(0), c.input(1)); }},
      {"Gemm", gemm, "alpha beta transA transB"},
      {"Einsum", einsum, "equation"},
  };
}

}  // namespace wafersim::operators
