#pragma once

#include <filesystem>
#include <memory>
#include <string>
#include <string_view>

namespace expfam {

/// Bytes, and whatever keeps them alive.
struct Bytes {
  std::string_view view;
  std::shared_ptr<const void> owner;

  static Bytes holding(std::string bytes);
};

/// All of a file, a pipe, or standard input for "-".
Bytes read_file(const std::filesystem::path& path);

/// How messages name `path`.
std::string file_label(const std::filesystem::path& path);

/// Throws now if `write_file` could not create `path`, so that no long work is wasted.
void check_writable(const std::filesystem::path& path);

/// Replaces `path` in one step: whatever happens, it holds its old bytes or all the new ones.
void write_file(const std::filesystem::path& path, std::string_view bytes);

}  // namespace expfam
