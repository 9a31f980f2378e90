#pragma once

#include <cochat/server.hpp>
#include <map>
#include <memory>
#include <string>
#include <string_view>

#include "server/request_parser.hpp"

namespace cochat::server {

/// One holder of a key, and what it may do. Any threads may use it at once.
class KeyHolder {
 public:
  /// It goes on with the allowance of `earlier`, which may be null.
  KeyHolder(const ServerCaller& caller, const KeyHolder* earlier);

  const std::string& name() const noexcept { return name_; }
  bool is_operator() const noexcept;
  bool may_use(std::string_view model) const;

  /// Throws a 429 if its allowance has no call left.
  void check_rate() const { use_allowance(0); }
  /// Counts a call for `model`, or throws a refusal. `extra` has the members that a provider gets
  /// unread.
  void admit_call(std::string_view model, const boost::json::object& extra) const;

 private:
  struct Allowance;

  void use_allowance(int calls) const;

  std::string name_;
  std::vector<std::string> models_;
  std::optional<int> rpm_;
  std::shared_ptr<Allowance> allowance_;
};

/// All who have a key for a server.
class Callers {
 public:
  /// `earlier` are those that they replace, or null. Throws an `Error` of kind `invalid_request`
  /// that quotes no key.
  Callers(const std::string& operators_key, std::vector<ServerCaller> callers,
          const Callers* earlier);

  bool have_keys() const noexcept { return !by_digest_.empty(); }
  /// Whose key `request` has, as its bearer key or in `x-api-key`. Throws a 401. Only digests are
  /// compared, so the time that it takes says nothing of a key.
  const KeyHolder& identify(const HttpRequest& request) const;

 private:
  const KeyHolder* named(std::string_view name) const;

  std::map<std::string, KeyHolder> by_digest_;
};

}  // namespace cochat::server
