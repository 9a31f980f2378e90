#pragma once

#include <cochat/profile.hpp>
#include <memory>
#include <set>
#include <string>
#include <vector>

namespace cochat::profiling {

/// Gathers a report's `settings`. A `Client` tells its server and model only to observers.
class RunSettings {
 public:
  /// Joins the observer of `options.call`. `requests` must not be empty.
  RunSettings(ProfileOptions& options, const std::vector<ChatRequest>& requests);

  boost::json::object to_object() const;
  /// How requests were changed after a refusal.
  const std::set<std::string>& changes() const { return observed_->changes; }

 private:
  struct Observed {
    std::set<std::string> servers, asked_models, answering_models, changes;
  };

  std::shared_ptr<Observed> observed_ = std::make_shared<Observed>();
  boost::json::object given_;
};

}  // namespace cochat::profiling
