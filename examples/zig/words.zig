const std = @import("std");

fn count(text: []const u8, allocator: std.mem.Allocator, distinct: *std.atomic.Value(u32)) !void {
    var seen = std.StringHashMap(void).init(allocator);
    defer seen.deinit();
    var words = std.mem.tokenizeScalar(u8, text, ' ');
    while (words.next()) |word| try seen.put(word, {});
    _ = distinct.fetchAdd(seen.count(), .seq_cst);
}

pub fn main() !void {
    var distinct = std.atomic.Value(u32).init(0);
    const thread = try std.Thread.spawn(.{}, count, .{ "to be or not to be", std.heap.c_allocator, &distinct });
    try count("that is the question", std.heap.c_allocator, &distinct);
    thread.join();

    const total = distinct.load(.seq_cst);
    const lanes = @Vector(4, f32){ 0.5, 1, 2, 4 } * @as(@Vector(4, f32), @splat(@floatFromInt(total)));
    var buffer: [100]u8 = undefined;
    const line = try std.fmt.bufPrint(&buffer, "{} words, {d:.1}, {}\n", .{ total, @reduce(.Add, lanes), @as(u200, total) << 100 });
    try std.fs.File.stdout().writeAll(line);
}
