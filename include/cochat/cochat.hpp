#pragma once

// The whole API but <cochat/beast.hpp>, which would bring in Beast.

#include <cochat/answer.hpp>
#include <cochat/async_generator.hpp>
#include <cochat/backend.hpp>
#include <cochat/batch.hpp>
#include <cochat/batch_file.hpp>
#include <cochat/chunk.hpp>
#include <cochat/circuit_breaker.hpp>
#include <cochat/client.hpp>
#include <cochat/completion.hpp>
#include <cochat/config.hpp>
#include <cochat/cost.hpp>
#include <cochat/dry_run.hpp>
#include <cochat/error.hpp>
#include <cochat/json.hpp>
#include <cochat/limits.hpp>
#include <cochat/local.hpp>
#include <cochat/message.hpp>
#include <cochat/observer.hpp>
#include <cochat/options.hpp>
#include <cochat/output_error.hpp>
#include <cochat/partial_json.hpp>
#include <cochat/profile.hpp>
#include <cochat/rate_limit.hpp>
#include <cochat/request.hpp>
#include <cochat/schema.hpp>
#include <cochat/server.hpp>
#include <cochat/text.hpp>
#include <cochat/think_tags.hpp>
#include <cochat/timing.hpp>
#include <cochat/tool.hpp>
#include <cochat/tool_loop.hpp>
#include <cochat/typed.hpp>
#include <cochat/usage.hpp>
