//! An MQTT topic. Each message is one line.

use std::sync::Arc;

use gremio_catalog::{Broker, Places};
use percent_encoding::percent_decode_str;
use rumqttc::{
    AsyncClient, Event, MqttOptions, Packet, QoS, SubscribeReasonCode, TlsConfiguration, Transport,
};

use super::{Connection, LULL, Writes};
use crate::Stream;

const MAX_MESSAGE_BYTES: usize = 4 << 20;

pub(super) fn write_topic(broker: &Broker) -> Option<&String> {
    broker.write_topic.as_ref().or(Some(&broker.topic)).filter(|it| !rumqttc::has_wildcards(it))
}

fn options(broker: &Broker, places: &Places) -> Result<MqttOptions, String> {
    let url = url::Url::parse(&broker.url)
        .map_err(|error| format!("its broker's address is invalid: {error}"))?;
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
                .ok_or(format!("its password should be in {name}, which is not set"))?
                .into(),
            None => decoded(url.password().unwrap_or_default()),
        };
        options.set_credentials(decoded(url.username()), password);
    }
    if is_secure {
        let mut tls = gremio_sys::tls::config().map_err(|error| error.to_string())?;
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
        .map_err(|_| format!("`{}` is not a valid topic", broker.topic))?;
    let subscribed = tokio::sync::Notify::new();
    let is_filter = rumqttc::has_wildcards(&broker.topic);
    let read = async {
        loop {
            match events.poll().await.map_err(|error| format!("its broker failed: {error}"))? {
                Event::Incoming(Packet::SubAck(it))
                    if it.return_codes.contains(&SubscribeReasonCode::Failure) =>
                {
                    return Err(format!("its broker refused the topic `{}`", broker.topic));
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
        tokio::time::sleep(LULL).await;
        stream.set_state(Ok(()));
        while let (Some((text, done)), Some(topic)) = (writes.recv().await, write_topic(broker)) {
            if !done.is_closed() {
                let published = client.publish(topic, QoS::AtLeastOnce, false, text).await;
                // Time for it to leave, since a run may end as soon as it is answered.
                tokio::time::sleep(LULL / 3).await;
                let _ = done.send(published.map_err(|error| error.to_string()));
            }
        }
        std::future::pending().await
    };
    tokio::select! {
        ended = read => ended,
        ended = write => ended,
    }
}
