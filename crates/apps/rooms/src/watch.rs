//! One client's stream: a room's feed and the person's own signals, for as long as access lasts.

use std::sync::Arc;
use std::time::Duration;

use tokio::time::{Instant, Interval};

use crate::event::Body;
use crate::feed::Feed;
use crate::hub::{News, Receiver};
use crate::metrics::Counted;
use crate::presence::Present;
use crate::{Error, Item, Result, Role, Rooms, Session, Signal};

/// Access is checked at every change that could end it, and this often for a token that expires.
const RECHECK: Duration = Duration::from_secs(60);

pub struct Watch {
    rooms: Rooms,
    session: Session,
    feed: Option<Feed>,
    personal: Receiver,
    recheck: Interval,
    is_over: bool,
    _present: Option<Present>,
    _counted: Counted,
}

impl Rooms {
    /// With no `after`, from now on.
    pub async fn watch(
        &self,
        session: Session,
        room: Option<&str>,
        after: Option<u64>,
    ) -> Result<Watch> {
        let person = &session.person;
        let counted = self.counts.stream(&person.name)?;
        let personal = self.hub.subscribe_person(&person.name);
        let mut feed = None;
        let mut present = None;
        if let Some(room) = room {
            let latest = self.state_for(person, room, Role::Viewer).await?.seq;
            feed = Some(Feed::new(self, room, after.unwrap_or(latest).min(latest)));
            present = Some(self.appear(room, &person.name).await?);
        }
        let recheck = tokio::time::interval_at(Instant::now() + RECHECK, RECHECK);
        let watch = Watch {
            rooms: self.clone(),
            session,
            feed,
            personal,
            recheck,
            is_over: false,
            _present: present,
            _counted: counted,
        };
        // It may have ended before there was anyone to tell.
        watch.check().await.map(|()| watch)
    }
}

impl Watch {
    /// `None` when the stream is over. Unless it said [`Signal::Bye`], the client should connect again.
    pub async fn next(&mut self) -> Option<Arc<Item>> {
        while !self.is_over {
            let from_room = async {
                match &mut self.feed {
                    Some(feed) => feed.next().await,
                    None => std::future::pending().await,
                }
            };
            let item = tokio::select! {
                biased;
                item = self.personal.recv() => item.unwrap_or_else(|_| Item::new(News::Doubt)),
                _ = self.recheck.tick() => Item::new(News::Doubt),
                item = from_room => self.rooms.reported(item)?,
                // Last, so that what the final turns said is sent first.
                () = self.rooms.closing.cancelled() => return None,
            };
            let (is_doubtful, is_wanted) = match &item.news {
                News::Doubt => (true, false),
                News::Event(event) => (
                    matches!(&event.body, Body::Left { name } if *name == self.session.person.name),
                    true,
                ),
                News::Signal(Signal::Activity { room }) => {
                    (false, self.feed.as_ref().is_none_or(|feed| feed.room != *room))
                }
                News::Signal(_) => (false, true),
            };
            if is_doubtful {
                self.feed.iter_mut().for_each(Feed::doubt);
                match self.check().await {
                    Err(Error::Unauthenticated(_) | Error::NotFound(_)) => {
                        self.is_over = true;
                        return Some(Item::new(News::Signal(Signal::Bye)));
                    }
                    other => self.rooms.reported(other)?,
                }
            }
            if is_wanted {
                return Some(item);
            }
        }
        None
    }

    async fn check(&self) -> Result<()> {
        let person = self.rooms.session(self.session.hash.clone()).await?.person;
        match &self.feed {
            Some(feed) => self.rooms.state_for(&person, &feed.room, Role::Viewer).await.map(drop),
            None => Ok(()),
        }
    }
}
