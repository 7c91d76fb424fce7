#!lua flags=no-writes
-- A page of a lane's sequence numbers, newest first. ARGV: lane, where to start ('' for its head), lowest, most.
-- Returns the numbers, and where the next page starts.
-- uses bodies, text

local number = tonumber(ARGV[2] ~= '' and ARGV[2] or redis.call('HGET', K.heads, ARGV[1]) or nil)
local lowest, most, numbers = tonumber(ARGV[3]), tonumber(ARGV[4]), {}
while number and number >= lowest do
  local lane, _, previous = read_event(number)
  if lane ~= ARGV[1] then break end
  if #numbers == most then return { table.concat(numbers, ' '), text(number) } end
  numbers[#numbers + 1] = text(number)
  number = previous
end
return { table.concat(numbers, ' '), '' }
