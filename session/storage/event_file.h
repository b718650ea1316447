#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <span>
#include <string>
#include <string_view>

// TensorBoard's event files: checksummed records, each a protocol buffer of the type `Event`.

namespace wafersim {

inline constexpr int64_t kMostEventBytes = 256 << 20;

/// One point of one of TensorBoard's curves.
struct ScalarEvent {
  std::string tag;
  int64_t step = 0;
  double value = 0;
  double wall_time = 0;  ///< Seconds since 1970.
};

/// As write_file does. Values are stored as float32.
void write_event_file(const std::filesystem::path& file, std::span<const ScalarEvent> scalars);

/// The bytes of one event, between the length and the checksums that make them a record.
std::string event_record(std::string_view data);

/// Whether these first bytes of a file are the sound header of a record.
bool starts_event_file(std::string_view bytes);

/// Gives `take` each scalar, as TensorFlow 1 and 2 and PyTorch write them, and passes over all
/// else. Returns false if the last record is cut off. Any other damage is an InputError.
bool read_event_file(const std::filesystem::path& file,
                     const std::function<void(const ScalarEvent&)>& take);

}  // namespace wafersim
