#pragma once

#include <array>
#include <chrono>
#include <cochat/server.hpp>
#include <cstddef>
#include <map>
#include <mutex>
#include <optional>
#include <set>
#include <string>

namespace cochat::cli {

/// Adds up the calls to models, for Prometheus. Any threads may use it at once.
class Metrics {
 public:
  /// From now on these models have a label. So have the first hundred others that finish a call.
  /// The rest share one, since a caller chooses the name.
  void know(const std::set<std::string>& models);

  /// `cost` is in dollars.
  void add(const ServedCall& call, std::optional<double> cost);
  /// The body of `GET /metrics`.
  std::string text(const ServerLoad& load) const;

 private:
  /// Values by the text of their labels.
  template <class Value>
  using Series = std::map<std::string, Value>;

  struct Histogram {
    static constexpr std::array bounds{0.01, 0.025, 0.05, 0.1,  0.25,  0.5,   1.0,  2.5,
                                       5.0,  10.0,  30.0, 60.0, 120.0, 300.0, 600.0};

    void add(std::chrono::duration<double> time);

    std::array<std::size_t, bounds.size()> within{};
    std::size_t count = 0;
    double sum = 0;
  };

  static std::string lines_of(const std::string& name, const Series<double>& series);
  static std::string lines_of(const std::string& name, const Series<Histogram>& series);
  std::string model_label(const ServedCall& call);

  mutable std::mutex mutex_;
  std::set<std::string> models_;
  std::size_t learned_models_ = 0;
  Series<double> calls_;
  Series<double> errors_;
  Series<double> failed_attempts_;
  Series<double> tokens_;
  Series<double> cost_;
  Series<Histogram> first_token_;
  Series<Histogram> duration_;
};

}  // namespace cochat::cli
