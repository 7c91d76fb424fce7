-- A delivery's first step is stored under its sequence number, and later ones under `number.1`, `number.2` and so on.
local function step_field(number, index)
  return index == 0 and number or number .. '.' .. index
end

-- Adds "field<tab>step" lines to `found`, each delivery's in order, and returns their size.
local function read_receipts(C, numbers, found)
  local index, bytes, fields = 0, 0, numbers
  while #numbers > 0 do
    local steps, with_more, next_fields = redis.call('HMGET', C.receipts, unpack(fields)), {}, {}
    index = index + 1
    for position = 1, #numbers do
      local step = steps[position]
      if step then
        found[#found + 1] = fields[position] .. '\t' .. step
        bytes = bytes + #step
        with_more[#with_more + 1] = numbers[position]
        next_fields[#with_more] = step_field(numbers[position], index)
      end
    end
    numbers, fields = with_more, next_fields
  end
  return bytes
end
