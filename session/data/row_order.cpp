#include "session/data/row_order.h"

#include <algorithm>
#include <numeric>
#include <random>

#include "base/host_memory.h"

namespace wafersim {

RowOrder::RowOrder(int64_t rows, int64_t buffer, uint64_t seed)
    : rows_(rows), buffer_(buffer), seed_(seed) {}

int64_t RowOrder::row_at(int64_t position) {
  if (buffer_ <= 1) return position % rows_;
  if (position / rows_ != pass_) shuffle(position / rows_);
  return order_[position % rows_];
}

void RowOrder::shuffle(int64_t pass) {
  // The standard fixes this generator's output, but not that of its distributions or std::shuffle.
  std::seed_seq seeds{seed_, seed_ >> 32, uint64_t(pass), uint64_t(pass) >> 32};
  std::mt19937_64 random(seeds);

  require_host_memory(double(rows_) * sizeof(int64_t), {"data.shuffle"}, "the order of the rows",
                      "use fewer rows, or set data.shuffle to 0");
  order_.resize(rows_);
  std::iota(order_.begin(), order_.end(), 0);
  // The buffer is a window that slides over the rows which have not been drawn yet.
  for (int64_t drawn = 0; drawn < rows_; ++drawn) {
    const uint64_t waiting = std::min(buffer_, rows_ - drawn);
    std::swap(order_[drawn], order_[drawn + random() % waiting]);
  }
  pass_ = pass;
}

}  // namespace wafersim
