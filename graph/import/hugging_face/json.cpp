#include "graph/import/hugging_face/json.h"

#include "base/error.h"
#include "graph/import/python_json.h"

namespace wafersim {
namespace {

constexpr char kDownloadAgain[] = "download or save it again; in a Git clone, run `git lfs pull`";

}  // namespace

void refuse_damaged(const std::filesystem::path& file, std::string_view cause) {
  throw InputError({file}, cause, kDownloadAgain);
}

nlohmann::json parse_json_object(std::string_view text, const std::filesystem::path& file) {
  nlohmann::json json = parse_python_json(text, file, kDownloadAgain);
  if (!json.is_object()) refuse_damaged(file, "its JSON is no object");
  return json;
}

}  // namespace wafersim
