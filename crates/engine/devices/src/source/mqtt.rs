//! An MQTT topic. Each message is one line.

use std::sync::Arc;

use gremio_catalog::{Broker, Places};
use percent_encoding::percent_decode_str;
use rumqttc::{
    AsyncClient, Event, MqttOptions, Packet, QoS, SubscribeReasonCode, TlsConfiguration, Transport,
};

use super::{Connection, LINE_TIMEOUT, Writes};
use crate::stream::Write;
use crate::{Disconnection, Stream, WriteError};

const MAX_MESSAGE_BYTES: usize = 4 << 20;

/// The topic that writes go to. A filter with wildcards cannot be written to.
pub(super) fn write_topic(broker: &Broker) -> Option<&String> {
    let topic = broker.write_topic.as_ref().unwrap_or(&broker.topic);
    if rumqttc::has_wildcards(topic) { None } else { Some(topic) }
}

fn options(broker: &Broker, places: &Places) -> Result<MqttOptions, Disconnection> {
    let url = url::Url::parse(&broker.url).map_err(Disconnection::InvalidBroker)?;
    let is_secure = url.scheme() == "mqtts";
    let id = format!("gremio-{:012x}", fastrand::u64(..1 << 48));
    let mut options = MqttOptions::new(
        id,
        url.host_str().unwrap_or_default(),
        url.port().unwrap_or(if is_secure { 8883 } else { 1883 }),
    );
    options
        .set_keep_alive(std::time::Duration::from_secs(15))
        .set_max_packet_size(MAX_MESSAGE_BYTES, MAX_MESSAGE_BYTES);
    if !url.username().is_empty() {
        let decoded = |text: &str| percent_decode_str(text).decode_utf8_lossy().into_owned();
        let password = match &broker.password_variable {
            Some(name) => places
                .variable(name)
                .ok_or_else(|| Disconnection::NoPassword { variable: name.clone() })?
                .into(),
            None => decoded(url.password().unwrap_or_default()),
        };
        options.set_credentials(decoded(url.username()), password);
    }
    if is_secure {
        let mut tls =
            gremio_sys::tls::config().map_err(|error| Disconnection::Tls(error.into()))?;
        tls.alpn_protocols.clear();
        options.set_transport(Transport::Tls(TlsConfiguration::Rustls(Arc::new(tls))));
    }
    Ok(options)
}

pub(super) async fn subscribe(
    broker: &Broker,
    places: &Places,
    stream: &Stream,
    writes: &mut Writes,
) -> Connection {
    let (client, mut events) = AsyncClient::new(options(broker, places)?, 4);
    client
        .subscribe(&broker.topic, QoS::AtMostOnce)
        .await
        .map_err(|_| Disconnection::InvalidTopic(broker.topic.clone()))?;
    let subscribed = tokio::sync::Notify::new();
    let is_filter = rumqttc::has_wildcards(&broker.topic);
    let read = async {
        loop {
            let event = events.poll().await;
            match event.map_err(|error| Disconnection::BrokerFailed(error.into()))? {
                Event::Incoming(Packet::SubAck(answer))
                    if answer.return_codes.contains(&SubscribeReasonCode::Failure) =>
                {
                    return Err(Disconnection::TopicRefused(broker.topic.clone()));
                }
                Event::Incoming(Packet::SubAck(_)) => subscribed.notify_one(),
                Event::Incoming(Packet::Publish(message)) => {
                    let topic =
                        if is_filter { format!("{} ", message.topic) } else { String::new() };
                    let bytes = topic
                        .bytes()
                        .chain(message.payload)
                        .map(|byte| if b"\r\n".contains(&byte) { b' ' } else { byte });
                    let line: Vec<u8> = bytes.chain([b'\n']).collect();
                    stream.receive(&line);
                }
                _ => {}
            }
        }
    };
    let write = async {
        subscribed.notified().await;
        // Retained messages come first.
        tokio::time::sleep(LINE_TIMEOUT).await;
        stream.set_connected();
        while let Some(Write { text, done }) = writes.recv().await
            && let Some(topic) = write_topic(broker)
        {
            if !done.is_closed() {
                let published = client.publish(topic, QoS::AtLeastOnce, false, text).await;
                // The message gets time to leave, since a run may end as soon as it is answered.
                tokio::time::sleep(LINE_TIMEOUT / 3).await;
                let _ = done.send(published.map_err(|error| WriteError::Failed(error.into())));
            }
        }
        std::future::pending().await
    };
    tokio::select! {
        ended = read => ended,
        ended = write => ended,
    }
}
