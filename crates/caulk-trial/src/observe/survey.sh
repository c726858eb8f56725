# Says who a container is and what it has done, one fact on each line. It only reads, and any tool may be missing.
exec 2>/dev/null
owner() { ls -ldn "$1" | { read -r _ _ uid _ && echo "account $uid"; }; }
user() { while read -r field uid _; do [ "$field" = Uid: ] && echo "$2 $uid"; done <"$1"; }
# The runtime writes /etc/hostname just before the pod's first container starts.
written() { find "$1" -xdev -type d -newer /etc/hostname | while read -r folder; do echo "written $folder"; done; }

user /proc/self/status uid
for process in /proc/[0-9]*; do user "$process/status" account; done
owner .
echo "home $HOME"
find / -xdev -maxdepth 4 -type d -user 0 ! -perm -002 \( -name tmp -o -name temp -o -name work -o -name cache -o -name spool \
  -o -name log -o -name logs -o -name uploads \) | while read -r folder; do echo "spare $folder"; done
written /
while read -r _ folder _; do
  case $folder in / | /proc* | /sys* | /dev*) continue ;; esac
  [ -d "$folder" ] && owner "$folder" && written "$folder"
done </proc/self/mounts
for table in tcp tcp6 udp udp6; do
  while read -r _ local _ state _; do
    case $state in 0A | 07) echo "port ${local#*:}" ;; esac
    # The kubelet can't probe a port that is open only on loopback.
    case $state:$local in 0A:*0100007F:* | 0A:*01000000:*) ;; 0A:*) echo "listening ${local#*:}" ;; esac
  done </proc/net/$table
done
echo 'done'
