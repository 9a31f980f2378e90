#pragma once

#include "server/exchange.hpp"

namespace cochat::server {

// Each is the `answer` of a `Route`.

asio::awaitable<void> answer_chat(Exchange& exchange);
asio::awaitable<void> answer_count(Exchange& exchange);
asio::awaitable<void> answer_embeddings(Exchange& exchange);
asio::awaitable<void> answer_models(Exchange& exchange);
asio::awaitable<void> answer_health(Exchange& exchange);
asio::awaitable<void> answer_ready(Exchange& exchange);
asio::awaitable<void> answer_metrics(Exchange& exchange);

}  // namespace cochat::server
