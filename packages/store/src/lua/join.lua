#!lua flags=allow-oom
-- Creates a shard and brings its reactors up to the registry. Older revisions change nothing.
-- ARGV: channel, shard name, the test kit's clock offset, then per reactor "name revision incarnation start paused retired", and its types.
-- uses text, time

if redis.call('EXISTS', K.meta) == 0 then
  redis.call('HSET', K.meta, 'channel', ARGV[1], 'name', ARGV[2], 'created', text(real_micros()),
    'last', 0, 'total', 0, 'trimmed', 0, 'reactors', 0)
end

-- Redis searches a hash of few, short entries from end to end, which was a quarter of an append's cost. One long
-- entry, under a name that no lane has, makes it keep a table.
redis.call('HSETNX', K.heads, '', string.rep('-', 256))

local function unsubscribe(C, name)
  redis.pcall('XGROUP', 'DESTROY', K.stream, name)
  redis.call('UNLINK', C.masks, C.backlog, C.replays, C.parked, C.due, C.failed, C.notices, C.rewinds)
  -- Receipts stay as long as their events, so a reactor that returns under this name repeats nothing.
  local high = redis.call('HGET', C.state, 'high') or 0
  redis.call('DEL', C.state)
  redis.call('HSET', C.state, 'name', name, 'high', high)
end

local function subscribe(C, name, incarnation, start)
  local cursor = text(math.max(tonumber(start), tonumber(redis.call('HGET', K.meta, 'trimmed'))))
  redis.call('XGROUP', 'CREATE', K.stream, name, cursor .. '-0', 'MKSTREAM')
  redis.call('HSET', C.state, 'incarnation', incarnation, 'start', start, 'cursor', cursor, 'notices', 0, 'heard', 0,
    'finished', 0, 'diverged', 0, 'replayFrom', 0, 'replayTo', 0, 'replayEnd', 0)
end

local changed = tonumber(ARGV[3]) > tonumber(redis.call('HGET', K.meta, 'offset') or 0)
if changed then redis.call('HSET', K.meta, 'offset', ARGV[3]) end
for index = 1, REACTORS do
  local C = reactor(index)
  local name, revision, incarnation, start, paused, retired, types =
    string.match(ARGV[index + 3], '^(%S+) (%d+) (%d+) (%d+) (%d) (%d) (.*)')
  local known = redis.call('HMGET', C.state, 'revision', 'incarnation')
  if not known[1] then redis.call('HINCRBY', K.meta, 'reactors', 1) end
  if tonumber(revision) > tonumber(known[1] or 0) then
    if retired == '1' or incarnation ~= known[2] then unsubscribe(C, name) end
    if retired == '0' and incarnation ~= known[2] then subscribe(C, name, incarnation, start) end
    redis.call('HSET', C.state, 'revision', revision, 'paused', paused, 'types', types)
    changed = true
  end
end
if changed then redis.call('PUBLISH', ARGV[1], ARGV[2] .. '!') end
return 'OK'
