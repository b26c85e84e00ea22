"""Model-written function bodies. A predictor that follows ordinary code finds every call that they make."""

from forerun import ToolError, tool

USERS = [
    {"id": 1, "name": "Ada Byron", "team": "core", "active": True, "tags": ["a", "b"], "joined": "2025-03-01"},
    {"id": 2, "name": "Alan Kay", "team": "web", "active": False, "tags": ["b"], "joined": "2024-11-20"},
    {"id": 3, "name": "Grace Hopper", "team": "core", "active": True, "tags": [], "joined": "2026-01-15"},
]


def create_context(calls):
    def list_users(query=None):
        return USERS

    def list_page(query):
        page = int(query.get("page") or query.get("cursor") or 0)
        return {"items": USERS[page : page + 1], "next": str(page + 1) if page < 2 else None, "hasMore": page < 2}

    def get_user(user_id):
        if user_id == 99:
            raise ToolError("no such user")
        return USERS[(user_id - 1) % 3]

    def create_tool(name, implementation):
        async def call_tool(*args):
            calls.append((name, repr(args)))
            return implementation(*args)

        return tool(call_tool, prefetch=True)

    implementations = {"listUsers": list_users, "listPage": list_page, "getUser": get_user, "search": lambda *_: ["x"]}
    context = {name: create_tool(name, implementation) for name, implementation in implementations.items()}
    return {**context, "crm": {"find": create_tool("crm.find", list_users)}, "settings": {"region": "eu"}}


_USERS = "const users = await listUsers();"

BODIES = {
    "destructuring": f"{_USERS} const [{{ id, name: n = 'x', ...rest }}, ...others] = users;"
    "await search(id, n, rest, others.length);",
    "filter and map": f"{_USERS} await Promise.all(users.filter((u) => u.active).map(({{ id }}) => getUser(id)));",
    "sort on a copy": f"{_USERS} const top = [...users].sort((a, b) => b.name.localeCompare(a.name)).slice(0, 2);"
    "for (const u of top) await getUser(u.id);",
    "sort in place": f"{_USERS} users.sort((a, b) => +new Date(b.joined) - +new Date(a.joined));"
    "await getUser(users[0].id);",
    "pushed array": f"{_USERS} const ids: number[] = []; for (const u of users) {{ if (!u.active) continue;"
    "ids.push(u.id); } await search({ ids });",
    "grouping": f"{_USERS} const teams: Record<string, any[]> = {{}}; for (const u of users) (teams[u.team] ??= [])"
    ".push(u); for (const [team, members] of Object.entries(teams)) await search(team, members.length);",
    "reduce": f"{_USERS} const counts = users.reduce((all, u) => {{ all[u.team] = (all[u.team] || 0) + 1; return all;"
    "}, {}); await search(counts, Object.values(counts).flat());",
    "Object.groupBy": f"{_USERS} for (const key in Object.groupBy(users, (u) => u.team)) await search(key);",
    "Set": f"{_USERS} for (const tag of [...new Set(users.flatMap((u) => u.tags))]) await search(tag);",
    "Map as a cache": f"{_USERS} const cache = new Map(); for (const u of users) {{ if (!cache.has(u.team))"
    "cache.set(u.team, await search(u.team)); } await search(Array.from(cache.keys()), cache.size);",
    "Map from pairs": f"{_USERS} const byId = new Map(users.map((u) => [u.id, u])); await search(byId.get(3)?.name);",
    "find and optional chain": f"{_USERS} const u = users.find((u) => u.name.toLowerCase().includes('kay'));"
    "if (!u) { console.log('none'); return; } await search(u.boss?.name ?? u.tags?.[0]);",
    "guard that throws": f"{_USERS} if (!users.length) throw new Error('none'); await getUser(users.at(-1)!.id);",
    "cursor loop": "let cursor; const all = []; do { const page = await listPage({ cursor }); all.push(...page.items);"
    "cursor = page.next; } while (cursor); await search(all.map((u) => u.id).join(','));",
    "page loop": "for (let page = 0; ; page++) { const r = await listPage({ page }); if (!r.hasMore) break; }",
    "while true": "let page = 0; while (true) { const { hasMore } = await listPage({ page }); if (!hasMore) break;"
    "page += 1; } await search(page);",
    "batches": f"{_USERS} for (let i = 0; i < users.length; i += 2) {{"
    "await Promise.all(users.slice(i, i + 2).map((u) => getUser(u.id))); }",
    "allSettled": "const results = await Promise.allSettled([1, 99].map((id) => getUser(id)));"
    "await search(results.filter((r) => r.status === 'fulfilled').map((r) => r.value.name));",
    "fallback in catch": "let user; try { user = await getUser(99); } catch (e) { console.error(e.message);"
    "user = await getUser(1); } finally { console.log('done'); } await search(user.name);",
    "catch method": "const user = await getUser(99).catch(() => null); await search(user?.name ?? 'nobody');",
    "then chain": "await listUsers().then((users) => users[1]).then((user) => getUser(user.id));",
    "promises kept": "const a = getUser(1), b = getUser(2); await search((await a).name, (await b).name);",
    "local helper": "const slug = (s: string) => s.trim().toLowerCase().replace(/\\s+/g, '-');"
    f"{_USERS} for (const u of users) await search(slug(u.name));",
    "hoisted helper": f"{_USERS} await Promise.all(users.map(load));"
    "async function load(u, index) { return { ...u, hits: await search(`${index}:${u.name}`) }; }",
    "recursive helper": "async function all(page = 0) { const r = await listPage({ page });"
    "return r.hasMore ? [...r.items, ...(await all(page + 1))] : r.items; } await search((await all()).length);",
    "retry helper": "async function retry<T>(fn: () => Promise<T>, times = 3) { for (let i = 0; i < times; i++) {"
    "try { return await fn(); } catch (e) { if (i === times - 1) throw e;"
    "await new Promise((r) => setTimeout(r, 10)); } } } const u = await retry(() => getUser(1)); await search(u.name);",
    "object of helpers": "const api = { p: 'p', find(q) { return search(this.p + q); } }; await api.find('q');",
    "namespace and data": "const rows = await crm.find({ region: settings.region }); await getUser(rows[0].id);",
    "forEach": f"{_USERS} const jobs = []; users.forEach((u, i) => {{ if (i) jobs.push(getUser(u.id)); }});"
    "await Promise.all(jobs);",
    "fromEntries": "const found = Object.fromEntries(await Promise.all(['a', 'b'].map(async (k) => [k, await search(k)]"
    "))); await search(found.b[0], JSON.stringify(found));",
    "switch": f"{_USERS} for (const u of users) {{ switch (u.team) {{ case 'core': await getUser(u.id); break;"
    "default: await search(u.team); } }",
    "fixed dates": "const day = new Date('2027-01-31'); day.setUTCDate(day.getUTCDate() + 1);"
    "await search(day.toISOString().split('T')[0], day.toLocaleDateString('en-US', { month: 'long' }));",
    "current year": "await search(new Date().getFullYear() > 2000, new Date(Date.now() - 864e5).toISOString().length);",
    "timing": "const start = Date.now(); await search('09:00'); console.log(Date.now() - start); await search('b');",
    "URL parameters": "const q = new URLSearchParams({ a: '1' }); q.set('b', 'x y'); await search(`/p?${q}`,"
    "new URL('https://example.com/a?b=1').hostname, encodeURIComponent('é'));",
    "regular expressions": "const text = 'Order #12 and #7'; for (const m of text.matchAll(/#(\\d+)/g))"
    "await getUser(Number(m[1])); if (/^order/i.test(text)) await search(text.match(/\\d+/)?.[0]);",
    "numbers": f"{_USERS} const max = Math.max(...users.map((u) => u.id));"
    "await search((max / 7).toFixed(2), new Intl.NumberFormat('en-US').format(1234.5), parseInt('12px'), 10n ** 3n);",
    "range": "await Promise.all(Array.from({ length: 3 }, (_, i) => i + 1).map((id) => getUser(id)));"
    "for (const i of [...Array(2).keys()]) await search(i);",
    "conditional fields": "const filter: any = { a: 1, ...(settings.region && { region: settings.region }) };"
    "if (filter.a) filter.b = 2; delete filter.a; await search(Object.assign({}, filter, { c: 3 }));",
    "queue": "const queue = [1], seen = new Set<number>(); while (queue.length > 0) { const id = queue.shift()!;"
    "if (seen.has(id)) continue; seen.add(id); await getUser(id); if (id < 3) queue.push(id + 1, 1); }",
    "enum and types": "enum Kind { A, B = 'b' } interface X { a: 1 } type Y = 2; await search(Kind.A, Kind.B as any);",
    "logging": f"{_USERS} console.table(users); console.log(JSON.stringify(users, null, 2), crypto.randomUUID());"
    "await search('=' .repeat(3), structuredClone(users[0]).name.split(' ').map((w) => w[0]).join(''));",
    "labeled loops": f"{_USERS} outer: for (const u of users) for (const t of u.tags) {{ await search(u.id, t);"
    "if (t === 'b') continue outer; }",
    "for await": "for await (const user of [getUser(1), getUser(2)]) await search(user.name);",
    "tool as a callback": "await Promise.all(['a'].map(search)); await search([0, 1, null].filter(Boolean));",
    "error subclass": "class NotFound extends Error {} const u = await getUser(1); if (!u) throw new NotFound();"
    "await search(u.name);",
    "unknown branch with output": "if (Math.random() > 2) console.log('never'); await search('after');",
    "unknown length": "const id = crypto.randomUUID(); console.log(id.slice(0, 8).toUpperCase()); await search('a');",
}
