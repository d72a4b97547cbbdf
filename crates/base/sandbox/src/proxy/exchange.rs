//! Carries one plain HTTP request and its answer. Whatever the client sends after that request has
//! not been judged, and the user's own proxy would take it to any host.

use std::io;

use tokio::io::{
    AsyncBufRead, AsyncBufReadExt, AsyncReadExt, AsyncWrite, AsyncWriteExt, BufReader,
};

use super::Stream;
use super::request::Body;

const MAX_LINE_BYTES: u64 = 8 << 10;

/// The head has been passed on already.
pub(super) async fn exchange(client: impl Stream, server: impl Stream, body: Body) {
    let (from_client, mut to_client) = tokio::io::split(client);
    let (mut from_server, mut to_server) = tokio::io::split(server);
    let mut from_client = BufReader::new(from_client);
    let next_request = async {
        if copy_body(&mut from_client, &mut to_server, body).await.is_ok()
            && from_client.fill_buf().await.is_ok_and(|more| !more.is_empty())
        {
            return;
        }
        // The server may have answered before it had read all.
        let _ = to_server.shutdown().await;
        std::future::pending().await
    };
    tokio::select! {
        _ = tokio::io::copy(&mut from_server, &mut to_client) => {}
        () = next_request => {}
    }
    let _ = to_client.shutdown().await;
}

async fn copy_body(
    from: &mut (impl AsyncBufRead + Unpin),
    to: &mut (impl AsyncWrite + Unpin),
    body: Body,
) -> io::Result<()> {
    if let Body::Length(length) = body {
        return tokio::io::copy_buf(&mut from.take(length), to).await.map(drop);
    }
    loop {
        let Ok(httparse::Status::Complete((_, size))) =
            httparse::parse_chunk_size(&read_line(from).await?)
        else {
            return Err(io::ErrorKind::InvalidData.into());
        };
        // The framing is written anew, without extensions or trailers, so it has one reading.
        to.write_all(format!("{size:x}\r\n").as_bytes()).await?;
        tokio::io::copy_buf(&mut (&mut *from).take(size), to).await?;
        while !read_line(from).await?.trim_ascii().is_empty() {}
        to.write_all(b"\r\n").await?;
        if size == 0 {
            return to.flush().await;
        }
    }
}

async fn read_line(from: &mut (impl AsyncBufRead + Unpin)) -> io::Result<Vec<u8>> {
    let mut line = Vec::new();
    from.take(MAX_LINE_BYTES).read_until(b'\n', &mut line).await?;
    Ok(line)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_body_ends_where_its_framing_says() {
        for (body, sent, passed) in [
            (Body::Length(3), "abcGET", "abc"),
            (Body::Chunked, "3;x\r\nabc\r\n0\r\nA: b\r\n\r\nGET", "3\r\nabc\r\n0\r\n\r\n"),
        ] {
            let (mut from, mut to) = (sent.as_bytes(), Vec::new());
            copy_body(&mut from, &mut to, body).await.unwrap();
            assert_eq!((from, &to[..]), (&b"GET"[..], passed.as_bytes()));
        }
    }
}
