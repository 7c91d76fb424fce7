-- Checks an owner's call against the fence, and records its steps. It returns from the script unless they are recorded,
-- now or by an earlier send. The script then has to store `send` in the reactor's state, under "send".
-- ARGV[1], each part ended by a zero byte: the token; the number of the send that ended the previous call; this send's;
-- the notices heard; lists of new fields, then of fields and steps.
-- uses list

local C = reactor(1)
local token, previous, send, heard, lists_at = struct.unpack('ssss', ARGV[1])
local fence = redis.call('HMGET', C.state, 'token', 'send', 'notices', 'heard', 'paused')
if fence[1] ~= token then return 'FENCED' end

local repeated = fence[2] ~= previous
if repeated then
  -- Redis has rolled back.
  if tonumber(fence[2]) < tonumber(previous) then return 'FENCED' end
  -- A copy that arrives after a later send must not fetch: nobody is listening for its reply.
  if tonumber(send) <= tonumber(fence[2]) then return 'OVERTAKEN' end
else
  if heard ~= fence[3] then
    local from = heard - fence[4]
    if from < 0 then return 'FENCED' end
    return { 'NOTICES', unpack(redis.call('LRANGE', C.notices, from, from + 999)) }
  end
  for _, kind, items in next_list, ARGV[1], lists_at do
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
