#pragma once

#include <cochat/router.hpp>
#include <cstddef>
#include <functional>
#include <memory>
#include <string>

#include "policy/route_plan.hpp"

namespace cochat::policy {

/// What all calls of one router share.
struct Routing {
  const RouterConfig config;
  const std::shared_ptr<Balancer> balancer;  ///< Siblings have the same.
};

/// A call of any kind, in the form in which it can be put to one upstream after another.
struct RoutedRequest : CallTraits {
  RoutedRequest() = default;

  /// Starts an attempt. One that gives a whole result keeps that elsewhere, and ends with no chunk.
  /// If `is_last`, the attempt may take the request for itself.
  std::function<async_generator<ChatChunk>(const Client&, const std::string& model, CallOptions,
                                           bool is_last)>
      send;
  std::size_t bytes = 0;  ///< What `send` holds.
};

/// Runs the attempts that a `RoutePlan` asks for until one has output, and goes on with that one.
async_generator<ChatChunk> routed_call(std::shared_ptr<Routing> routing, RoutedRequest request,
                                       CallOptions options);

}  // namespace cochat::policy
