#pragma once

#include <functional>
#include <string>
#include <utility>

#include "fabric/agenda.h"
#include "fabric/clock.h"

namespace wafersim {

/// A SystemC module for a rectangle of tiles, whose routers and cores are a range of agents. It
/// runs only the agents that have work, in the cycles in which they have it.
class Region final : public Clocked {
 public:
  using RunAgent = std::function<void(int agent, Cycle now)>;

  Region(Clock& clock, const std::string& name, int first_agent, int agents, RunAgent run_agent)
      : clock_(clock),
        part_(clock.attach(name, *this)),
        first_agent_(first_agent),
        agenda_(agents),
        run_agent_(std::move(run_agent)) {}

  int first_agent() const { return first_agent_; }

  void wake(int agent, Cycle when) {
    agenda_.add(agent - first_agent_, when);
    if (!running_) clock_.wake(part_, when);
  }

  Cycle tick(Cycle now) override {
    running_ = true;
    agenda_.run(now, [&](int agent) { run_agent_(first_agent_ + agent, now); });
    running_ = false;
    return agenda_.next();
  }

 private:
  Clock& clock_;
  int part_;
  int first_agent_;
  Agenda agenda_;
  RunAgent run_agent_;
  bool running_ = true;  ///< The first tick comes unasked.
};

}  // namespace wafersim
