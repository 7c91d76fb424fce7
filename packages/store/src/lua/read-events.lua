#!lua flags=no-writes
-- Reads a lane's events by number until a byte budget is spent. ARGV: lane, numbers.
-- Returns "type<tab>body" for each, or '' for one that is not stored.
-- uses bodies, text

local events, bytes = {}, 0
for index, number in ipairs(split(ARGV[2], ' ')) do
  if bytes > 2097152 then break end
  local type, body = read_bodies(tonumber(number), tonumber(number))
  events[index] = read_event(tonumber(number)) == ARGV[1] and type .. '\t' .. body or ''
  bytes = bytes + #events[index]
end
return events
