#pragma once

#include <boost/json/value.hpp>
#include <cochat/usage.hpp>
#include <cstddef>
#include <optional>
#include <string>
#include <utility>
#include <vector>

namespace cochat {

/// Texts to turn into vectors.
struct EmbedRequest {
  EmbedRequest() = default;
  /// A request for the client's model.
  explicit EmbedRequest(std::vector<std::string> texts) : texts(std::move(texts)) {}
  /// A request for this model.
  EmbedRequest(std::string model, std::vector<std::string> texts)
      : model(std::move(model)), texts(std::move(texts)) {}

  std::string model;               ///< If it is empty, the client's `model` is used.
  std::vector<std::string> texts;  ///< The texts, of which there may be any number.
  std::optional<int> dimensions;   ///< The length of each vector, for a model that lets you choose.
  /// The most texts in one HTTP request, which also holds at most 256 KiB of them unless it has
  /// only one. A longer list is sent in parts.
  std::size_t batch_size = 64;
  /// The most parts that are sent at once. The first goes alone.
  std::size_t concurrency = 4;
  /// Any other members of the body, such as `input_type`. `ClientConfig::extra_body` is not sent.
  boost::json::object extra;

  bool operator==(const EmbedRequest&) const = default;
};

/// The answer to an `EmbedRequest`.
struct Embeddings {
  Embeddings() = default;

  std::string model;                        ///< The model that answered, or empty.
  std::vector<std::vector<float>> vectors;  ///< One for each text, in order, all of one length.
  std::optional<Usage> usage;               ///< The sum over all requests, if any was reported.
  /// In a part of `Client::embed_parts()`: the place in the request of the first vector's text.
  std::size_t first = 0;

  bool operator==(const Embeddings&) const = default;
};

}  // namespace cochat
