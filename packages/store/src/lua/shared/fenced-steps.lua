-- Checks an owner's call against the fence, and records its steps. It returns from the script unless they are recorded,
-- now or by an earlier send. The script then has to store `position` in the reactor's state, under "call".
-- ARGV: token; "call send"; notices heard; lists of new fields, then of fields and steps, each after its kind.
-- uses list

local C = reactor(1)
local position, heard = ARGV[2], ARGV[3]
local fence = redis.call('HMGET', C.state, 'token', 'call', 'notices', 'heard', 'paused')
if fence[1] ~= ARGV[1] then return 'FENCED' end

local call, send = string.match(position, '^(%d+) (%d+)')
local last_call, last_send = string.match(fence[2], '^(%d+) (%d+)')
local repeated = call == last_call
-- A copy that arrives after a later send must not fetch: nobody is listening for its reply.
if repeated and tonumber(send) <= tonumber(last_send) then return 'OVERTAKEN' end
if not repeated and tonumber(call) ~= last_call + 1 then return 'FENCED' end

if not repeated then
  if heard ~= fence[3] then
    local from = heard - fence[4]
    if from < 0 then return 'FENCED' end
    return { 'NOTICES', unpack(redis.call('LRANGE', C.notices, from, from + 999)) }
  end
  for kind, items in named_lists(ARGV[4]) do
    if kind == 'steps' then
      redis.call('HSET', C.receipts, unpack(items))
    else
      -- A step's first record is set only if absent. Under the fence it always is; if not, nothing is written.
      local found = redis.call('HMGET', C.receipts, unpack(items))
      for index = 1, #items do
        if found[index] then return 'FENCED' end
      end
    end
  end
  if heard ~= fence[4] then
    redis.call('DEL', C.notices)
    redis.call('HSET', C.state, 'heard', heard)
  end
end
local status = fence[5] == '1' and 'PAUSED' or 'OK'
