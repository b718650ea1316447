// Times one model on three chips, and then trains it in a loop of its own.

#include <wafersim/wafersim.h>

#include <iostream>

namespace ws = wafersim::api;

int main() try {
  const auto iris = ws::Workload::open("iris");

  for (const char* chip : {"cs2", "cs3", "tpu-v4"}) {
    const ws::Result result = ws::run(iris.with("run.arch", chip).with("run.timing_only", "true"));
    std::cout << chip << ": " << result.status() << ", "
              << result.number("performance.samples_per_second").value_or(0) << " samples/s\n";
  }

  const ws::Array flowers{{2, 4}, {5.1, 3.5, 1.4, 0.2, 6.3, 3.3, 6.0, 2.5}};
  const ws::Array species{{2}, {0, 2}};
  ws::Session session(iris.with("data.batch_size", "2").with("run.fidelity", "stream"));
  for (int step = 0; step <= 100; ++step) {
    const float loss = session.train({flowers}, {species}).losses[0];
    if (step % 50 == 0) std::cout << "step " << step << ": loss " << loss << '\n';
  }
} catch (const ws::Error& error) {
  std::cerr << error.what();
  return 2;
}
