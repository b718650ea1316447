#include "session/storage/event_file.h"

#include <fmt/core.h>
#include <google/protobuf/unknown_field_set.h>

#include <bit>
#include <boost/crc.hpp>
#include <cstring>
#include <fstream>
#include <optional>
#include <vector>

#include "base/error.h"
#include "base/files.h"
#include "base/units.h"
#include "pe/format.h"

namespace wafersim {
namespace {

// A set of unknown fields is any message, without code generated from its definition.
using Message = google::protobuf::UnknownFieldSet;
using WireField = google::protobuf::UnknownField;

// The numbers of fields and types in TensorBoard's event, summary, tensor and types.proto.
enum EventField : uint8_t { kWallTime = 1, kStep = 2, kFileVersion = 3, kSummary = 5 };
enum SummaryField : uint8_t { kValue = 1 };
enum ValueField : uint8_t { kTag = 1, kSimpleValue = 2, kTensor = 8 };
enum TensorField : uint8_t { kType = 1, kContent = 4, kFloats = 5, kDoubles = 6, kHalves = 13 };
enum TensorType : uint8_t { kFloatType = 1, kDoubleType = 2, kBFloat16Type = 14, kHalfType = 19 };

static_assert(std::endian::native == std::endian::little);

template <typename Number>
std::string bytes_of(Number number) {
  return {reinterpret_cast<const char*>(&number), sizeof number};
}

template <typename Number>
std::optional<Number> number_in(std::string_view bytes) {
  if (bytes.size() != sizeof(Number)) return std::nullopt;
  Number number;
  std::memcpy(&number, bytes.data(), bytes.size());
  return number;
}

// A record is two parts, its data's length and then its data, each followed by a checksum.
constexpr size_t kChecksumBytes = sizeof(uint32_t);
constexpr size_t kHeaderBytes = sizeof(uint64_t) + kChecksumBytes;

/// CRC-32C, rotated and offset as TensorFlow masks it.
std::string checksum(std::string_view bytes) {
  boost::crc_optimal<32, 0x1EDC6F41, 0xFFFFFFFF, 0xFFFFFFFF, true, true> crc;
  crc.process_bytes(bytes.data(), bytes.size());
  return bytes_of<uint32_t>(std::rotr(uint32_t(crc.checksum()), 15) + 0xA282EAD8);
}

std::string_view without_checksum(std::string_view part) {
  return part.substr(0, part.size() - kChecksumBytes);
}

bool is_sound(std::string_view part) { return part.ends_with(checksum(without_checksum(part))); }

std::string record_of(const Message& event) {
  std::string data;
  event.SerializeToString(&data);
  return event_record(data);
}

std::string record_of(const ScalarEvent& scalar) {
  Message value;
  value.AddLengthDelimited(kTag, scalar.tag);
  value.AddFixed32(kSimpleValue, std::bit_cast<uint32_t>(float(scalar.value)));
  Message summary;
  value.SerializeToString(summary.AddLengthDelimited(kValue));
  Message event;
  event.AddFixed64(kWallTime, std::bit_cast<uint64_t>(scalar.wall_time));
  event.AddVarint(kStep, scalar.step);
  summary.SerializeToString(event.AddLengthDelimited(kSummary));
  return record_of(event);
}

/// The fields of a message as bytes. A number gives those that it has in memory.
class WireMessage {
 public:
  explicit WireMessage(std::string_view bytes) {
    if (!message_.ParseFromArray(bytes.data(), int(bytes.size()))) message_.Clear();
  }

  std::vector<std::string> all(int number) const {
    std::vector<std::string> found;
    for (int i = 0; i < message_.field_count(); ++i) {
      if (message_.field(i).number() == number) found.push_back(content(message_.field(i)));
    }
    return found;
  }

  /// Empty if the field is absent. A repeated number is the same whether it was packed or not.
  std::string joined(int number) const {
    std::string bytes;
    for (const std::string& part : all(number)) bytes += part;
    return bytes;
  }

 private:
  static std::string content(const WireField& field) {
    switch (field.type()) {
      case WireField::TYPE_VARINT: return bytes_of(field.varint());
      case WireField::TYPE_FIXED32: return bytes_of(field.fixed32());
      case WireField::TYPE_FIXED64: return bytes_of(field.fixed64());
      case WireField::TYPE_LENGTH_DELIMITED: return std::string(field.length_delimited());
      default: return {};
    }
  }

  Message message_;
};

std::optional<double> half_in(const WireMessage& tensor, Format format) {
  if (const auto bits = number_in<uint16_t>(tensor.joined(kContent))) return decode(format, *bits);
  // A packed list of one varint is a whole message, once the key of a varint field leads it.
  const WireMessage list('\x08' + tensor.joined(kHalves));
  const auto bits = number_in<uint64_t>(list.joined(1));
  return bits ? std::optional(decode(format, uint16_t(*bits))) : std::nullopt;
}

/// Nothing unless the tensor is a single floating-point number.
std::optional<double> scalar_in(const WireMessage& tensor) {
  switch (number_in<uint64_t>(tensor.joined(kType)).value_or(0)) {
    case kFloatType: return number_in<float>(tensor.joined(kContent) + tensor.joined(kFloats));
    case kDoubleType: return number_in<double>(tensor.joined(kContent) + tensor.joined(kDoubles));
    case kHalfType: return half_in(tensor, kFloat16);
    case kBFloat16Type: return half_in(tensor, kBFloat16);
    default: return std::nullopt;
  }
}

void read_event(const WireMessage& event, const std::function<void(const ScalarEvent&)>& take) {
  const int64_t step = number_in<int64_t>(event.joined(kStep)).value_or(0);
  const double wall_time = number_in<double>(event.joined(kWallTime)).value_or(0);
  for (const std::string& bytes : WireMessage(event.joined(kSummary)).all(kValue)) {
    const WireMessage value(bytes);
    std::optional<double> number = number_in<float>(value.joined(kSimpleValue));
    if (!number) number = scalar_in(WireMessage(value.joined(kTensor)));
    if (number) take({value.joined(kTag), step, *number, wall_time});
  }
}

/// Nothing if the file ends first.
std::optional<std::string> next_bytes(std::istream& in, size_t count) {
  std::string bytes(count, '\0');
  if (!in.read(bytes.data(), std::ssize(bytes))) return std::nullopt;
  return bytes;
}

}  // namespace

void write_event_file(const std::filesystem::path& file, std::span<const ScalarEvent> scalars) {
  ensure(!scalars.empty(), "an event file would be empty");
  Message version;
  version.AddFixed64(kWallTime, std::bit_cast<uint64_t>(scalars.front().wall_time));
  version.AddLengthDelimited(kFileVersion, "brain.Event:2");
  std::string bytes = record_of(version);
  for (const ScalarEvent& scalar : scalars) bytes += record_of(scalar);
  write_file(file, bytes);
}

std::string event_record(std::string_view data) {
  const std::string length = bytes_of<uint64_t>(data.size());
  return length + checksum(length) + std::string(data) + checksum(data);
}

bool starts_event_file(std::string_view bytes) {
  return bytes.size() >= kHeaderBytes && is_sound(bytes.substr(0, kHeaderBytes));
}

bool read_event_file(const std::filesystem::path& file,
                     const std::function<void(const ScalarEvent&)>& take) {
  require_readable(file);
  std::ifstream in(file, std::ios::binary);
  for (int64_t record = 1; in.peek() != std::ifstream::traits_type::eof(); ++record) {
    const auto require = [&](bool holds, std::string_view fault) {
      if (holds) return;
      throw InputError({file}, fmt::format("record {} of this event file {}", record, fault),
                       "copy the file again, or download the loss from TensorBoard as CSV");
    };
    const auto header = next_bytes(in, kHeaderBytes);
    if (!header) return false;
    if (!is_sound(*header)) {
      // A machine that crashes may leave zeros where the last records were to go.
      while (in.peek() == 0) in.ignore();
      require(in.eof() && *header == std::string(kHeaderBytes, '\0'), "is damaged");
      return false;
    }
    const uint64_t length = *number_in<uint64_t>(without_checksum(*header));
    require(length <= kMostEventBytes, "is larger than " + format_bytes(kMostEventBytes));
    const auto data = next_bytes(in, length + kChecksumBytes);
    if (!data) return false;
    require(is_sound(*data), "is damaged");
    read_event(WireMessage(without_checksum(*data)), take);
  }
  return true;
}

}  // namespace wafersim
