#pragma once

#include <simgrid/version.h>

#include <functional>
#include <simgrid/s4u.hpp>
#include <string>

/// The calls that differ between SimGrid releases. Only 3.32 is tested; the rest follows SimGrid's headers.
namespace rankcast::compat {

namespace s4u = simgrid::s4u;

#if SIMGRID_VERSION_MAJOR >= 4
inline s4u::NetZone* create_zone(s4u::Engine& engine) {
    return engine.get_netzone_root()->add_netzone_empty("cluster");
}
inline s4u::Host* add_host(s4u::NetZone& zone, const std::string& name) {
    return zone.add_host(name, 1.0);
}
inline s4u::Link* add_link(s4u::NetZone& zone, const std::string& name, double bytes_per_s) {
    return zone.add_link(name, bytes_per_s);
}
inline s4u::ActorPtr add_actor(s4u::Host& host, const std::string& name, const std::function<void()>& body) {
    return host.add_actor(name, body);
}
#else
inline s4u::NetZone* create_zone(s4u::Engine& /*engine*/) {
    return s4u::create_empty_zone("cluster");
}
inline s4u::Host* add_host(s4u::NetZone& zone, const std::string& name) {
    return zone.create_host(name, 1.0);
}
inline s4u::Link* add_link(s4u::NetZone& zone, const std::string& name, double bytes_per_s) {
    return zone.create_link(name, bytes_per_s);
}
inline s4u::ActorPtr add_actor(s4u::Host& host, const std::string& name, const std::function<void()>& body) {
    return s4u::Actor::create(name, &host, body);
}
#endif

}  // namespace rankcast::compat
