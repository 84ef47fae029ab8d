//! How much memory the code generators may take, unless an option says.

use std::path::Path;

/// What the kernel could give us, or the lowest limit of our control group and those above it if that is less.
pub(super) fn available_memory() -> Option<u64> {
    available(&|path| std::fs::read_to_string(path).unwrap_or_default())
}

/// `read` gives a file's text, which is empty if there is no such file.
fn available(read: &impl Fn(&Path) -> String) -> Option<u64> {
    let mut least = number_after(&read("/proc/meminfo".as_ref()), "MemAvailable:")?.saturating_mul(1024);
    let groups = read("/proc/self/cgroup".as_ref());
    let mounts = read("/proc/self/mountinfo".as_ref());
    for mount in mounts.lines().filter_map(GroupMount::parse) {
        // A container may see only its own part of the tree.
        let Some(group) = mount.group_among(&groups).and_then(|group| group.strip_prefix(mount.root).ok()) else {
            continue;
        };
        for ancestor in group.ancestors() {
            let folder = mount.point.join(ancestor);
            let limit = if mount.is_version_1 {
                // This covers the ancestors that are out of sight too.
                number_after(&read(&folder.join("memory.stat")), "hierarchical_memory_limit ")
            } else {
                number_after(&read(&folder.join("memory.max")), "")
            };
            least = least.min(limit.unwrap_or(u64::MAX));
        }
    }
    Some(least)
}

fn number_after(text: &str, key: &str) -> Option<u64> {
    text.lines().find_map(|line| line.strip_prefix(key))?.split_whitespace().next()?.parse().ok()
}

/// A mounted tree of control groups that may limit memory.
struct GroupMount<'t> {
    /// The group that is at the mount point.
    root: &'t Path,
    point: &'t Path,
    is_version_1: bool,
}

impl<'t> GroupMount<'t> {
    /// A line of `mountinfo` has the root and the mount point in fields 4 and 5. A dash comes before the type.
    fn parse(line: &'t str) -> Option<Self> {
        let (place, file_system) = line.split_once(" - ")?;
        let is_version_1 = file_system.starts_with("cgroup ") && names_memory(file_system.rsplit(' ').next()?);
        if !is_version_1 && !file_system.starts_with("cgroup2 ") {
            return None;
        }
        let mut fields = place.split(' ').skip(3).map(Path::new);
        Some(Self { root: fields.next()?, point: fields.next()?, is_version_1 })
    }

    /// A line of `/proc/self/cgroup` is a number, the controllers and the group. Version 2 lists no controllers.
    fn group_among<'g>(&self, groups: &'g str) -> Option<&'g Path> {
        groups.lines().find_map(|line| {
            let (controllers, group) = line.split_once(':')?.1.split_once(':')?;
            let is_ours = if self.is_version_1 { names_memory(controllers) } else { controllers.is_empty() };
            is_ours.then_some(Path::new(group))
        })
    }
}

fn names_memory(controllers: &str) -> bool {
    controllers.split(',').any(|controller| controller == "memory")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn available_with(files: &[(&str, &str)]) -> Option<u64> {
        let machine = [("/proc/meminfo", "MemTotal: 99 kB\nMemAvailable:   10 kB\n")];
        available(&|path| {
            let file = machine.iter().chain(files).find(|(name, _)| Path::new(name) == path);
            file.map_or("", |(_, text)| text).to_owned()
        })
    }

    #[test]
    fn without_a_limit_the_machine_counts() {
        assert_eq!(available_with(&[]), Some(10240));
    }

    #[test]
    fn an_ancestor_s_limit_counts() {
        let files = [
            ("/proc/self/cgroup", "0::/farm/job\n"),
            ("/proc/self/mountinfo", "30 24 0:26 / /sys/fs/cgroup rw shared:4 - cgroup2 cgroup2 rw\n"),
            ("/sys/fs/cgroup/farm/job/memory.max", "max\n"),
            ("/sys/fs/cgroup/farm/memory.max", "3000\n"),
        ];
        assert_eq!(available_with(&files), Some(3000));
    }

    #[test]
    fn version_1_counts_in_a_container() {
        let files = [
            ("/proc/self/cgroup", "5:cpu:/\n4:memory:/docker/1\n0::/\n"),
            ("/proc/self/mountinfo", "31 24 0:27 /docker/1 /sys/fs/cgroup/memory ro - cgroup cgroup rw,memory\n"),
            ("/sys/fs/cgroup/memory/memory.stat", "cache 1\nhierarchical_memory_limit 2000\n"),
        ];
        assert_eq!(available_with(&files), Some(2000));
    }
}
