#pragma once

#include <boost/asio/thread_pool.hpp>
#include <cochat/tool.hpp>
#include <filesystem>
#include <string>

/// The arguments of the tool that starts a helper.
struct Question {
  std::string text;
};
BOOST_DESCRIBE_STRUCT(Question, (), (text))

/// Tools for the files in one folder. They reach nothing outside it, and no hidden file, such as
/// `.env` or what is in `.git`. The folder must outlive them.
class Folder {
 public:
  /// Throws if `path` is no folder.
  explicit Folder(const std::filesystem::path& path);

  cochat::Tool read();
  cochat::Tool search();
  cochat::Tool edit();

  /// Where work that blocks is done.
  boost::asio::any_io_executor pool() { return pool_.get_executor(); }

 private:
  std::filesystem::path root_;
  boost::asio::thread_pool pool_{4};
};
