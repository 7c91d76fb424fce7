-- Records an owner's writes under the fence. Returns from the script unless they are recorded, now or by an earlier
-- send of the same call. The script then has to store `changes` in the reactor's state.
-- ARGV: token; "call send notices finished diverged"; the lists of writes.
-- uses text

local C = reactor(1)
local call, send, heard, finished, diverged = string.match(ARGV[2], '^(%d+) (%d+) (%d+) (%d+) (%d+)')
local fence = redis.call('HMGET', C.state, 'token', 'call', 'notices', 'heard', 'name', 'finished', 'paused')
if fence[1] ~= ARGV[1] then return { 'FENCED' } end

local last_call, last_send = string.match(fence[2], '^(%d+) (%d+)')
local repeated = call == last_call
-- A copy that arrives after a later send must not fetch: nobody is listening for its reply.
if repeated and tonumber(send) <= tonumber(last_send) then return { 'OVERTAKEN' } end
if not repeated and tonumber(call) ~= last_call + 1 then return { 'FENCED' } end

local function acknowledge(bases)
  redis.call('XACK', K.stream, fence[5], unpack(bases))
  redis.call('HDEL', C.masks, unpack(bases))
end

local changes = { 'call', call .. ' ' .. send }
if not repeated then
  if heard ~= fence[3] then
    local from = heard - fence[4]
    if from < 0 then return { 'FENCED' } end
    return { 'NOTICES', unpack(redis.call('LRANGE', C.notices, text(from), text(from + 999))) }
  end
  local lists, at = ARGV[3], 1
  while at <= #lists do
    local kind, items
    kind, at = struct.unpack('s', lists, at)
    items, at = read_list(lists, at)
    if kind == 'absent' then
      -- A step's first record is set only if absent. Under the fence it always is; if not, nothing is written.
      local found = redis.call('HMGET', C.receipts, unpack(items))
      for index = 1, #items do
        if found[index] then return { 'FENCED' } end
      end
    elseif kind == 'steps' or kind == 'masks' then
      redis.call('HSET', kind == 'steps' and C.receipts or C.masks, unpack(items))
    elseif kind == 'settled' then
      acknowledge(items)
    elseif kind == 'add' or kind == 'add-replay' then
      redis.call('ZADD', kind == 'add' and C.backlog or C.replays, unpack(items))
    else
      redis.call('ZREM', kind == 'finish' and C.backlog or C.replays, unpack(items))
    end
  end
  if heard ~= fence[4] then
    redis.call('DEL', C.notices)
    append(changes, 'heard', heard)
  end
  if finished ~= '0' then append(changes, 'finished', text(fence[6] + finished)) end
  if diverged ~= '0' then redis.call('HINCRBY', C.state, 'diverged', diverged) end
end
local status = fence[7] == '1' and 'PAUSED' or 'OK'
