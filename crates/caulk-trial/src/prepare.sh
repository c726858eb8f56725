# Runs as root before a pod's own containers. It leaves each volume under /caulk/disks as strict storage would hand it over.
#
#   STATE   new, lax (new, and open to anybody), copy (of the one under /caulk/old), or kept
#   OWNER   if not empty, who gets all of a copy
#   GROUP   the pod's fsGroup, if any, with its fsGroupChangePolicy in WHEN
#   NAMES   if not empty, what stands for the pod's address in the hosts file that it writes
for disk in /caulk/disks/*; do
  [ -d "$disk" ] || continue
  if [ "$STATE" != kept ]; then
    rm -rf "${disk:?}"/* "${disk:?}"/.[!.]* "${disk:?}"/..?*
    chown 0:0 "$disk"
    chmod u=rwx,go=rx,g-s "$disk"
  fi
  case $STATE in
  new) [ -z "$HAS_LOST_AND_FOUND" ] || mkdir -m 700 "$disk/lost+found" ;;
  lax) chmod 777 "$disk" ;;
  copy)
    cp -a "/caulk/old/${disk##*/}/." "$disk"
    chmod o-w "$disk"
    if [ -n "$OWNER" ]; then
      chown -hR "$OWNER:${GROUP:-$OWNER}" "$disk"
      chmod g+rwxs "$disk"
    fi
    ;;
  esac

  [ -n "$GROUP" ] || continue
  # shellcheck disable=SC2046 # The words of the line are wanted.
  set -- $(ls -ldn "$disk")
  case $WHEN:$4:$1 in OnRootMismatch:"$GROUP":drwxrws*) continue ;; esac
  chgrp -hR "$GROUP" "$disk"
  chmod -R ug+rwX "$disk"
  find "$disk" -type d -exec chmod g+s {} + 2>/dev/null || chmod g+s "$disk"
done

if [ -n "$NAMES" ]; then
  cat /etc/hosts >/caulk/hosts/hosts
  echo "$ADDRESS $NAMES" >>/caulk/hosts/hosts
  chmod 644 /caulk/hosts/hosts
fi
