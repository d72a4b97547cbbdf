//! `webfetch`: a web page as Markdown, or any other text or image at a URL.

use std::time::Duration;

use gremio_agent::{Arguments, Plan, Tool, ToolContext, ToolError, ToolOutput, spec};
use gremio_catalog::permission::{Action, NETWORK, Verdict};
use gremio_llm::ToolSpec;
use gremio_sandbox::Destination;
use reqwest::header::{CONTENT_TYPE, LOCATION};
use reqwest::{Client, Response, Url};

use crate::capture::Capture;
use crate::connections::{action_of, leads_there};
use crate::files;
use crate::machine::blocking;

const TIMEOUT: Duration = Duration::from_secs(30);
const MAX_BYTES: usize = 5 << 20;
const MAX_REDIRECTS: usize = 5;
/// The converter recurses, and its parser slows with the square of the depth.
const MAX_NESTING: i64 = 256;
const UNCLOSED_TAGS: &str =
    "area base br col embed hr img input link meta source track wbr p li dt dd tr td th option";

pub(super) struct Webfetch;

impl Tool for Webfetch {
    fn name(&self) -> &str {
        "webfetch"
    }

    fn spec(&self) -> ToolSpec {
        spec("webfetch", "Fetch a URL as text.", &[("url", "string")])
    }

    fn is_parallel(&self) -> bool {
        true
    }

    fn plan<'a>(
        &'a self,
        arguments: &Arguments,
        context: &'a ToolContext,
    ) -> Result<Plan<'a>, ToolError> {
        let url = web_url(Url::parse(&arguments.text(&["url"])?).ok())?;
        let actions = actions(&url, context);
        Ok(Plan::new(url.to_string(), actions, fetch(url, context)))
    }
}

/// A host that commands may not reach may not be fetched from either.
fn actions(url: &Url, context: &ToolContext) -> Vec<Action> {
    let network = Destination::of_url(url).as_ref().map_or(Action::whole(NETWORK), action_of);
    let mut actions = vec![Action::text("webfetch", url.as_str())];
    actions.extend((context.policy().judge(&network).verdict == Verdict::Deny).then_some(network));
    actions
}

fn web_url(url: Option<Url>) -> Result<Url, ToolError> {
    url.filter(|url| ["http", "https"].contains(&url.scheme()))
        .ok_or("only http and https URLs can be fetched".into())
}

/// A name that leads to a private address is judged as a command's connection there would be.
pub(crate) async fn client_for(
    tool: &str,
    url: &Url,
    context: &ToolContext,
) -> Result<Client, ToolError> {
    let mut client = gremio_sys::http::client(url.as_str()).map_err(|error| error.to_string())?;
    // A name that is unknown here may be known to the user's proxy.
    if let Some(destination) = Destination::of_url(url)
        && let Ok(addresses) = destination.look_up().await
    {
        if let Some(private) = &addresses.private {
            let sentence = leads_there(&destination.host);
            let link = context.link();
            link.authorize(tool, url.as_str(), &action_of(private), &sentence).await?;
        }
        client = client.resolve_to_addrs(url.host_str().unwrap_or_default(), &addresses.list);
    }
    Ok(client.timeout(TIMEOUT).build().map_err(failure)?)
}

async fn fetch(mut url: Url, context: &ToolContext) -> Result<ToolOutput, ToolError> {
    for _ in 0..=MAX_REDIRECTS {
        let response = client_for("webfetch", &url, context)
            .await?
            .get(url.clone())
            .header("accept", "text/markdown, text/html;q=0.9, */*;q=0.8")
            .send()
            .await
            .map_err(failure)?;
        let location = response.headers().get(LOCATION).and_then(|value| value.to_str().ok());
        let Some(location) = location.filter(|_| response.status().is_redirection()) else {
            return read(response, context).await;
        };
        let next = web_url(url.join(location).ok())?;
        // An approval covers the site that was asked for; a denial holds anywhere.
        let actions = actions(&next, context);
        let is_denied = |action| context.policy().judge(action).verdict == Verdict::Deny;
        if next.origin() != url.origin() || actions.iter().any(is_denied) {
            context.authorize("webfetch", next.as_str(), &actions).await?;
        }
        url = next;
    }
    Err(format!("The URL redirects more than {MAX_REDIRECTS} times.").into())
}

async fn read(mut response: Response, context: &ToolContext) -> Result<ToolOutput, ToolError> {
    let kind = response
        .headers()
        .get(CONTENT_TYPE)
        .and_then(|value| value.to_str().ok())
        .unwrap_or_default()
        .to_lowercase();
    let status = response.status();
    let mut bytes = Vec::new();
    while bytes.len() <= MAX_BYTES
        && let Some(chunk) = response.chunk().await.map_err(failure)?
    {
        bytes.extend(chunk);
    }
    if let Some(image) = files::image_of(&bytes)? {
        return Ok(ToolOutput::text("An image.").showing(image));
    }
    let capture = Capture::for_turn(context);
    blocking(move || {
        let charset = kind.split_once("charset=").and_then(|(_, name)| {
            encoding_rs::Encoding::for_label(name.trim_matches('"').as_bytes())
        });
        let (text, ..) = charset.unwrap_or(encoding_rs::UTF_8).decode(&bytes);
        if text.contains('\0') {
            return Err(format!("The URL holds binary data ({kind}), not text.").into());
        }
        let mut text = if kind.contains("html") { markdown(&text) } else { text.into_owned() };
        if bytes.len() > MAX_BYTES {
            text += "\n[the download stopped at its limit of 5 MiB]";
        }
        if status.is_success() {
            Ok(ToolOutput::text(capture.of(&text)))
        } else {
            Err(format!("HTTP {status}: {}", gremio_sys::text::one_line(&text, 500)).into())
        }
    })
    .await
}

/// A page that nests too deeply is left as HTML.
fn markdown(html: &str) -> String {
    let mut depths = html.split('<').skip(1).scan(0, |depth, tag| {
        let name = tag
            .trim_start_matches('/')
            .split(|c: char| !c.is_ascii_alphanumeric())
            .next()
            .unwrap_or_default();
        let closes_itself =
            tag.split('>').next().is_some_and(|tag| tag.ends_with('/') && name != "div");
        if !name.is_empty()
            && !closes_itself
            && !UNCLOSED_TAGS.split(' ').any(|tag| tag.eq_ignore_ascii_case(name))
        {
            *depth = if tag.starts_with('/') { 0.max(*depth - 1) } else { *depth + 1 };
        }
        Some(*depth)
    });
    let converter = htmd::HtmlToMarkdown::builder()
        .skip_tags(vec!["script", "style", "noscript", "svg", "iframe"])
        .build();
    let converted = depths.all(|depth| depth <= MAX_NESTING).then(|| converter.convert(html).ok());
    converted.flatten().unwrap_or_else(|| html.into())
}

fn failure(error: reqwest::Error) -> String {
    format!("The fetch failed: {}.", gremio_sys::text::root_cause(error))
}
