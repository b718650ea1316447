#include "graph/import/keras/connections.h"

#include <algorithm>
#include <map>
#include <set>
#include <string>
#include <utility>

#include "base/text.h"

namespace wafersim::keras {
namespace {

constexpr char kHistory[] = "keras_history";
constexpr char kSource[] = "source";

void for_each_marker(KerasJson& value, const char* key,
                     const std::function<void(KerasJson&)>& visit) {
  if (value.contains(key)) return visit(value);
  if (!value.is_structured()) return;
  for (KerasJson& item : value) for_each_marker(item, key, visit);
}

/// Keras 2 writes a tensor as [layer, call, result], and after those any keyword arguments.
bool is_history(const KerasJson& value) {
  return value.is_array() && (value.size() == 3 || value.size() == 4) && value[0].is_string() &&
         value[0] != "..." && value[1].is_number_integer();
}

KerasJson marked(const KerasJson& value, KerasJson* keywords = nullptr) {
  if (text_field(value, "class_name") == "__keras_tensor__") {
    return {{kHistory, value.at("config").at(kHistory)}};
  }
  if (is_history(value)) {
    if (keywords != nullptr && value.size() == 4) *keywords = marked(value[3]);
    if (value[0] == "_CONSTANT_VALUE") return value[2];
    return {{kHistory, {value[0], value[1], value[2]}}};
  }
  if (!value.is_structured()) return value;
  KerasJson copy = value.type();
  for (const auto& [key, item] : value.items()) {
    (value.is_array() ? copy.emplace_back() : copy[key]) = marked(item, keywords);
  }
  return copy;
}

KerasJson arguments_of(const KerasJson& node) {
  if (node.contains("args")) return marked(node);
  KerasJson keywords = KerasJson::object();
  const KerasJson first = marked(node, &keywords);
  return {{"args", KerasJson::array({first})}, {"kwargs", keywords}};
}

class Wiring {
 public:
  Wiring(const KerasLayer& model, int major_version) {
    for (const KerasLayer::Member& member : model.members) add_calls(member);
    inputs_ = marked(model.config().at("input_layers"));
    made_.outputs = marked(model.config().at("output_layers"));
    if (major_version >= 3)
      for_each_marker(made_.outputs, kHistory, [&](auto& each) { count_from_zero(each); });
  }

  Connections resolve() && {
    for_each_history([&](KerasJson& marker) {
      member_of(marker).numbers.try_emplace(whole_in(marker[kHistory].at(1)));
    });
    for (auto& [name, member] : members_) {
      size_t next = member.first_call;
      for (auto& [number, call] : member.numbers) call = next++;
    }
    for_each_history([&](KerasJson& marker) {
      marker = {{kSource, {call_of(marker), marker[kHistory].at(2)}}};
    });
    with_sources(inputs_, [&](Source source) {
      made_.inputs.push_back(source.call);
      return nullptr;
    });
    sort();
    return std::move(made_);
  }

 private:
  struct Member {
    const KerasLayer* layer;
    size_t first_call;
    size_t calls;
    std::map<int64_t, size_t> numbers;  ///< Its calls, by what the file calls them.
  };

  void add_calls(const KerasLayer::Member& member) {
    const size_t first = made_.calls.size();
    KerasLayer* layer = member.layer.get();
    if (layer->kind == KerasLayer::Kind::input) made_.calls.push_back({layer, {}});
    for (const KerasJson& node : field(*member.entry, "inbound_nodes")) {
      made_.calls.push_back({layer, arguments_of(node)});
    }
    members_[member.entry->value("name", layer->name)] = {layer, first, made_.calls.size() - first};
  }

  void for_each_history(const std::function<void(KerasJson&)>& visit) {
    for (Connections::Call& call : made_.calls) for_each_marker(call.given, kHistory, visit);
    for_each_marker(inputs_, kHistory, visit);
    for_each_marker(made_.outputs, kHistory, visit);
  }

  Member& member_of(const KerasJson& marker) {
    const std::string name = marker.at(kHistory).at(0);
    const auto found = members_.find(name);
    if (found != members_.end() && found->second.calls > 0) return found->second;
    throw Untranslatable("that reads a missing layer, " + in_quotes(name));
  }

  /// Keras 3 counts a functional model's calls from 1 among the outputs, and from 0 elsewhere.
  void count_from_zero(KerasJson& marker) {
    KerasJson& number = marker[kHistory].at(1);
    if (member_of(marker).layer->kind == KerasLayer::Kind::functional && number > 0) {
      number = whole_in(number) - 1;
    }
  }

  /// Versions differ on which calls they count, but the file lists just those that it refers to.
  size_t call_of(const KerasJson& marker) {
    const Member& member = member_of(marker);
    if (member.calls == 1) return member.first_call;
    if (member.numbers.size() != member.calls) {
      throw Untranslatable("whose calls of " + in_quotes(member.layer->name) + " do not add up");
    }
    return member.numbers.at(whole_in(marker.at(kHistory).at(1)));
  }

  /// Keeps the file's order where it can.
  void sort() {
    std::vector<std::vector<size_t>> readers(made_.calls.size());
    std::vector<size_t> waits(made_.calls.size());
    std::set<size_t> ready;
    for (size_t call = 0; call < made_.calls.size(); ++call) {
      with_sources(made_.calls[call].given, [&](Source source) {
        readers.at(source.call).push_back(call);
        return ++waits[call];
      });
      if (waits[call] == 0) ready.insert(call);
    }
    while (!ready.empty()) {
      made_.order.push_back(ready.extract(ready.begin()).value());
      for (const size_t reader : readers[made_.order.back()]) {
        if (--waits[reader] == 0) ready.insert(reader);
      }
    }
    if (made_.order.size() < made_.calls.size()) throw Untranslatable("whose layers form a loop");
  }

  Connections made_;
  KerasJson inputs_;
  std::map<std::string, Member> members_;
};

}  // namespace

Connections read_connections(const KerasLayer& model, int major_version) {
  return Wiring(model, major_version).resolve();
}

KerasJson with_sources(KerasJson value, const std::function<KerasJson(Source)>& replacement) {
  for_each_marker(value, kSource, [&](KerasJson& marker) {
    const auto part = [&](size_t i) {
      return static_cast<size_t>(whole_in(marker[kSource].at(i)));
    };
    marker = replacement({part(0), part(1)});
  });
  return value;
}

}  // namespace wafersim::keras
