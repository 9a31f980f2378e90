#pragma once

#include <cochat/async_generator.hpp>

/// The only way into a generator from outside, for the adaptors, `ReadyQueue`, `CallInitiation` and
/// what async/reader.hpp offers.
struct cochat::detail::GeneratorAccess {
  template <class T>
  static GeneratorState& state(async_generator<T>& generator) {
    return *generator.state();
  }

  static GeneratorState& state(const GeneratorControl& body) { return *body.state_; }

  /// Gives up the handle without cancelling. The body ends with the state's last owner.
  template <class T>
  static std::shared_ptr<GeneratorState> release(async_generator<T> generator) {
    generator.state()->set_handle(nullptr);
    return std::move(generator.state_);
  }
};
