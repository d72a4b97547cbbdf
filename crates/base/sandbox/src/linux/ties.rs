//! What gremio follows of one running command: its processes, its ports and its connections.

use std::sync::Arc;

use super::bridge::{Bridge, Member};
use super::ports::Ports;
use super::processes::{ProcessTable, command_line};
use crate::Port;
use crate::proxy::Proxy;

pub(crate) struct Ties {
    /// It is `None` once the command has ended.
    member: Option<Arc<Member>>,
    /// The bridge that the command is behind, if it is.
    bridge: Option<Arc<Bridge>>,
    /// Whether it has the host's network.
    is_direct: bool,
    stray_packets_at_start: u64,
    ports: Ports,
}

impl Ties {
    /// Comes before the launch, so that the command finds the user's ports from its start.
    pub fn prepare(bridge: Option<&Arc<Bridge>>, is_direct: bool, has_proxy: bool) -> Self {
        let bridge = bridge.filter(|_| !is_direct).cloned();
        if let Some(bridge) = &bridge {
            bridge.follow_users_ports(has_proxy);
        }
        let stray_packets_at_start = bridge.as_deref().map_or(0, Bridge::stray_packets);
        Self { member: None, bridge, is_direct, stray_packets_at_start, ports: Ports::default() }
    }

    pub fn begin(
        &mut self,
        supervisor: u32,
        bridge: Option<&Arc<Bridge>>,
        proxy: Option<Arc<Proxy>>,
    ) {
        let member = Arc::new(Member { supervisor, is_inside: !self.is_direct, proxy });
        if let Some(bridge) = bridge {
            bridge.add(&member);
        }
        self.member = Some(member);
    }

    pub fn end(&mut self) {
        self.member = None;
        self.ports = Ports::default();
    }

    pub fn programs(&self) -> Vec<String> {
        let Some(member) = &self.member else { return Vec::new() };
        let lines = ProcessTable::read().below(member.supervisor).into_iter().map(command_line);
        let is_the_commands = |line: &String| {
            line.split(' ').next().is_some_and(|name| !name.is_empty() && !name.ends_with("/bwrap"))
        };
        lines.filter(is_the_commands).collect()
    }

    pub fn share_ports(&mut self) -> Vec<Port> {
        match &self.member {
            Some(member) if self.is_direct || self.bridge.is_some() => {
                self.ports.share(member.supervisor, self.bridge.as_ref())
            }
            _ => Vec::new(),
        }
    }

    pub fn has_stray_packets(&self) -> Option<bool> {
        Some(self.bridge.as_ref()?.stray_packets() > self.stray_packets_at_start)
    }
}
