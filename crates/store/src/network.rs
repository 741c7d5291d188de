//! Whether other machines may have a directory open too. SQLite's write-ahead log lives in shared
//! memory, which they would not share.

use std::path::Path;

/// The kind of network file system that `location` is on, or will be made on.
pub fn network_file_system(location: &Path) -> Option<String> {
    location.ancestors().find_map(|dir| Some(kind(dir, &rustix::fs::statfs(dir).ok()?)))?
}

#[cfg(target_os = "linux")]
fn kind(dir: &Path, stat: &rustix::fs::StatFs) -> Option<String> {
    // 9P is left out, since gVisor gives that for a local disk.
    let name = match stat.f_type as u32 {
        0x6969 => "NFS",
        0x517b | 0xfe53_4d42 | 0xff53_4d42 => "SMB",
        0x5346_414f | 0x6b41_4653 => "AFS",
        0x00c3_6400 => "Ceph",
        0x0116_1970 => "GFS2",
        0x4750_4653 => "GPFS",
        0x0bd0_0bd0 => "Lustre",
        0x7461_636f => "OCFS2",
        0x6573_5546 => {
            let device = rustix::fs::stat(dir).ok()?.st_dev;
            let device = format!("{}:{}", rustix::fs::major(device), rustix::fs::minor(device));
            let mounts = std::fs::read("/proc/self/mountinfo").ok()?;
            return network_fuse(&String::from_utf8_lossy(&mounts), &device).map(str::to_owned);
        }
        _ => return None,
    };
    Some(name.to_owned())
}

#[cfg(not(target_os = "linux"))]
fn kind(_: &Path, stat: &rustix::fs::StatFs) -> Option<String> {
    const MNT_LOCAL: u32 = 0x1000;
    let name = stat.f_fstypename.iter().take_while(|letter| **letter != 0);
    (stat.f_flags & MNT_LOCAL == 0).then(|| name.map(|letter| char::from(*letter as u8)).collect())
}

/// FUSE serves local disks too, such as a rootless container's.
#[cfg(target_os = "linux")]
fn network_fuse<'a>(mountinfo: &'a str, device: &str) -> Option<&'a str> {
    const KNOWN: [&str; 8] =
        ["ceph-fuse", "gcsfuse", "glusterfs", "juicefs", "mfs", "rclone", "s3fs", "sshfs"];
    let mount = mountinfo.lines().find(|line| line.split(' ').nth(2) == Some(device))?;
    let kind = mount.split_once(" - ")?.1.split(' ').next()?;
    kind.strip_prefix("fuse.").filter(|name| KNOWN.contains(name))
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    #[test]
    fn a_fuse_mount_is_judged_by_its_program() {
        let mounts = "90 1 0:50 / / rw shared:1 - fuse.fuse-overlayfs fuse-overlayfs rw\n\
                      91 90 0:51 / /home/a\\040b rw - fuse.sshfs me@host: rw\n";
        assert_eq!(super::network_fuse(mounts, "0:50"), None);
        assert_eq!(super::network_fuse(mounts, "0:51"), Some("sshfs"));
    }
}
