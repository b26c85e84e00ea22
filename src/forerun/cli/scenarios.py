"""The scripted replies that `forerun serve` offers when it has no model. Their code calls the sample tools."""

from forerun.web import Replay

_BRIEFING = """\
import { CalendarDays, Clock, Mail } from "lucide-react";

const unread = await mail.list({ unread: true });
const meetings = await calendar.today();
const free = await calendar.free({ minutes: 30 });

export default function Briefing() {
  return (
    <div className="space-y-4 rounded-xl border bg-card p-5">
      <h2 className="text-xl font-semibold">Good morning</h2>
      <div className="grid grid-cols-3 gap-3 text-sm">
        <div className="rounded-lg bg-sky-500/10 p-3">
          <Mail className="size-4 text-sky-500" />
          <p className="text-2xl font-bold">{unread.length}</p> unread
        </div>
        <div className="rounded-lg bg-violet-500/10 p-3">
          <CalendarDays className="size-4 text-violet-500" />
          <p className="text-2xl font-bold">{meetings.length}</p> meetings
        </div>
        <div className="rounded-lg bg-emerald-500/10 p-3">
          <Clock className="size-4 text-emerald-500" />
          <p className="text-2xl font-bold">{free[0]}</p> next free
        </div>
      </div>
      <ul className="divide-y text-sm">
        {unread.map((message) => (
          <li key={message.id} className="flex justify-between gap-3 py-1.5">
            <span className="font-medium">{message.subject}</span>
            <span className="text-muted-foreground">{message.sender}</span>
          </li>
        ))}
      </ul>
      <div className="flex flex-wrap gap-2 text-sm">
        {meetings.map(({ title, start }) => (
          <span key={title} className="rounded-full border px-3 py-1">
            <b>{start}</b> {title}
          </span>
        ))}
      </div>
    </div>
  );
}
"""

_MEETING = """\
const message = await mail.read("m1");
const times = await calendar.free({ minutes: 30 });

const { title, start } = await ask(
  <Card title={message.subject} subtitle={message.sender}>
    <Text>{message.body}</Text>
    <Form>
      <Row>
        <Input name="title" label="Title" defaultValue="Checkout review" required />
        <Select name="start" label="Start" options={times} />
      </Row>
      <Button>Book half an hour</Button>
    </Form>
  </Card>
);

const meeting = await calendar.book({ title, start, minutes: 30, guests: [message.sender] });
mount(<Alert tone="success">{meeting.title} is booked for {meeting.start}.</Alert>);
"""

_TRIAGE = """\
import { useState } from "react";
import { Badge } from "@/components/ui/badge";
import { Button } from "@/components/ui/button";
import { Input } from "@/components/ui/input";

const messages = await mail.list();

export default function Inbox() {
  const [query, setQuery] = useState("");
  const [thanked, setThanked] = useState<string[]>([]);
  const matches = messages.filter((m) => m.subject.toLowerCase().includes(query.toLowerCase()));

  return (
    <div className="space-y-3 rounded-xl border bg-card p-5">
      <h2 className="text-xl font-semibold">Inbox</h2>
      <Input placeholder="Search" value={query} onChange={(e) => setQuery(e.target.value)} />
      <ul className="divide-y text-sm">
        {matches.map(({ id, sender, subject }) => (
          <li key={id} className="flex items-center justify-between gap-3 py-2">
            <div>
              <p className="font-medium">{subject}</p>
              <p className="text-muted-foreground">{sender}</p>
            </div>
            {thanked.includes(id) ? <Badge variant="secondary">Sent</Badge> : (
              <Button size="sm" variant="outline" onClick={async () => {
                await mail.send({ to: sender, subject: `Re: ${subject}`, body: "Thanks, noted." });
                setThanked((ids) => [...ids, id]);
              }}>Thank</Button>
            )}
          </li>
        ))}
      </ul>
    </div>
  );
}
"""

SCENARIOS = (
    Replay(
        title="Morning briefing",
        prompt="What does my day look like?",
        before="I'll check your mail and calendar.",
        code=_BRIEFING,
        after="One message needs you: design wants to go through the new checkout **today**.",
    ),
    Replay(
        title="Book a meeting",
        prompt="Find a time for the checkout review.",
        before="I'll read the request and see when you are free.",
        code=_MEETING,
        after="That is in your calendar, with design as a guest.",
    ),
    Replay(
        title="Triage the inbox",
        prompt="Let me search my inbox and send quick replies.",
        before="Here is your inbox.",
        code=_TRIAGE,
        after="My code has ended, but the search box and the buttons still work.",
    ),
)
