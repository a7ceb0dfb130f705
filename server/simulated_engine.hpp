#pragma once

#include "deployment/deployment.hpp"
#include "engine/comm/message_pipes.hpp"
#include "engine/serve/run_result.hpp"

namespace rankcast {

/// Runs the server's requests in the simulator, whose clock it holds to the wall's, until the server closes.
RunResult run_simulated_engine(const Deployment& deployment, MessagePipes& server);

}  // namespace rankcast
